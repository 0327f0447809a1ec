"""Problem transformations: multi-label methods over a base learner."""
