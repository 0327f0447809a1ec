"""What the command, unlike a program that imports mlc, may do to its own process to start sooner."""

import os

from mlc.parallel import THREAD_VARIABLES


def become_command() -> None:
    """Call before numpy is imported: BLAS then starts no threads."""
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
