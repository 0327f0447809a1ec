"""How mlc tells its user about bad input and about things worth knowing."""

import logging
from collections.abc import Iterable


class MlcError(ValueError):
    """Bad usage or bad input. The message names the cause and the cure; the command exits with 2."""


def notify(message: str) -> None:
    """Send a notice to the `mlc` logger. The command prints each distinct one once, on stderr."""
    logging.getLogger("mlc").warning(message)


def suggest(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the nearest known name, or nothing."""
    import difflib

    spellings = {word.lower(): word for word in known}
    nearest = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.5)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
