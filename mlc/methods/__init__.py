"""Multi-label methods."""
