from tests.provenance.conftest import hide_git as hide_git
from tests.provenance.conftest import project as project
from tests.provenance.conftest import repository as repository
