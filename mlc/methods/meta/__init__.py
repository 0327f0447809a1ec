"""Meta-methods: multi-label methods over multi-label methods."""
