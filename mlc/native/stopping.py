"""How a loop that may run for long learns that its work was called off."""

import numpy as np


def stop_requested(flag: np.ndarray) -> bool:
    """Whether another thread has set `flag[0]`. Compiled, it reads the memory afresh each time."""
    return bool(flag[0])
