from tests.provenance.conftest import project, repository  # noqa: F401
