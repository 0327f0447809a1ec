"""The changes from format 1 to format 2, a module for each area. See `migrations`."""
