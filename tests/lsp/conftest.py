from tests.worktree.conftest import desk  # noqa: F401
