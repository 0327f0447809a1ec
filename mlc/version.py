"""The versions of mlc and of the libraries that bear on a result."""

import sys

__version__ = "0.2.0"


def versions() -> dict[str, str]:
    """scikit-learn is not imported for this, since that takes longer than most runs."""
    import platform

    import numpy
    import scipy

    found = {"mlc": __version__, "python": platform.python_version()}
    found |= {"numpy": numpy.__version__, "scipy": scipy.__version__}
    if "sklearn" in sys.modules:
        return found | {"scikit-learn": sys.modules["sklearn"].__version__}
    from importlib.metadata import version

    return found | {"scikit-learn": version("scikit-learn")}
