"""Why a file that is a model cannot be loaded. `load_model` words these for the user."""


class Unknown(Exception):
    """The file holds something that this mlc does not know; the argument names it."""
