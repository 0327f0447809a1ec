"""MEKA's classes and Weka's learners."""

from mlc.persistence.migrations import rename_class

CHANGES = [rename_class("weka.Walkovers", "weka.AbsentClassVotes")]
