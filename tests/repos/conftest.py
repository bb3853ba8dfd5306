from tests.provenance.conftest import project as project
from tests.provenance.conftest import repository as repository
