"""A command-line experiment runner for multi-label classification."""
