"""Hoeffding trees. Naive Bayes on a stream is one that never splits."""
