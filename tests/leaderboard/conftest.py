from tests.support.results import shipped  # noqa: F401
