"""Names of methods and learners, and the two notations that nest them."""

from mlc.registry.notation import parse_method, parse_words

__all__ = ["parse_method", "parse_words"]
