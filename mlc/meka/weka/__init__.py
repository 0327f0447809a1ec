"""Weka's learners. Unlike mlc's own, each prepares features from just the rows that it is given."""
