from tests.history.conftest import project as project
from tests.history.conftest import repository as repository
