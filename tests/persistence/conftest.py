from tests.data.conftest import process  # noqa: F401
