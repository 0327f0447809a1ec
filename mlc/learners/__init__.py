"""Single-label learners."""
