from tests.history.conftest import project, repository  # noqa: F401
