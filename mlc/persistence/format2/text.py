"""A vocabulary says how it cuts texts, so that a model keeps the words that it was fitted on."""

from mlc.persistence.migrations import add_attribute

CHANGES = [add_attribute("Vocabulary", "tokens", "word_characters")]
