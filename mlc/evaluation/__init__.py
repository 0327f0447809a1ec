"""Splitting data, running folds and gathering their figures."""
