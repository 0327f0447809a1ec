"""Data sets: reading, writing, the catalog and statistics."""
