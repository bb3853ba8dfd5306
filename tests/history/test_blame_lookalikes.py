"""A person's lines that look like an agent's, and an agent's that must stay so all the same."""

import pytest

from tests.history.test_blame import CART, A, B, authors
from touchlog.repos import git

SCRIPT = 'import json\nimport sys\n\ndef {}():\n    return {}\n\nif __name__ == "__main__":\n    main()\n'
MINE, THEIRS = SCRIPT.format("mine", 42), SCRIPT.format("theirs", 1)
LOG = '    logger.info("starting the request handler")'
HANDLERS = f"def a():\n    pass\n\ndef b():\n{LOG}\n    go()\n"


@pytest.mark.parametrize(("theirs", "minute"), [(THEIRS, 0), (THEIRS, 5), (MINE, 0)])
def test_a_namesake_in_an_unmerged_work_tree_gets_nothing(repository, theirs, minute):
    repository.worktree("topic").claude(1).prompt("go").write("cart.py", theirs).save()
    repository.write("cart.py", MINE)
    repository.commit(minute)
    assert set(authors(repository)) == {None}


@pytest.mark.parametrize("how", ["remove and write", "add file"])
def test_a_creation_does_not_take_the_lines_that_were_committed(repository, how):
    repository.write("cart.py", CART)
    repository.commit(0)
    now = CART + "print(total([]))\n"
    agent = repository.codex(1, A) if how == "add file" else repository.claude(1).bash("rm cart.py")
    agent.prompt("go").write("cart.py", now).save()
    assert authors(repository, text=now) == [None, None, None, A]
    repository.commit(2)
    assert authors(repository) == [None, None, None, A]


def test_removing_an_unknown_text_and_writing_it_again_is_an_overwrite(project):
    project.claude().prompt("go").bash("rm cart.py").write("cart.py", CART).save()
    assert authors(project, text=CART) == [None] * 3


@pytest.mark.parametrize("rest", ["print(json.load(sys.stdin))\n", "print(1)\n", ""])
def test_a_scratch_file_that_is_gone_is_not_a_former_name(project, rest):
    project.claude().prompt("go").write("probe.py", f"import json\nimport sys\n{rest}").save()
    assert set(authors(project, text=MINE)) == {None}


@pytest.mark.parametrize("removal", ["rm lib/a.py", "rm -r lib", "mv lib/a.py b.py"])
def test_a_persons_new_file_owes_nothing_to_a_removed_one_unless_it_is_restored(project, removal):
    claude = project.claude().prompt("go").write("lib/a.py", "import json\nprint(1)\n")
    claude.edit("lib/a.py", "import json", "import json\nimport sys").bash(removal).save()
    assert authors(project, "lib/a.py", "import json\nimport sys\n\nmine = 1\n") == [None] * 4
    assert authors(project, "lib/a.py", "import json\nimport sys\nprint(1)\n") == [A] * 3


@pytest.mark.parametrize("how", ["patch", "append"])
def test_a_reverted_line_does_not_claim_its_committed_twin(repository, how):
    repository.write("cart.py", HANDLERS)
    repository.commit(0)
    codex = repository.codex(1).prompt("go")
    if how == "patch":
        codex.edit("cart.py", "    pass", LOG).save()
    else:
        codex.bash(f"cat >> cart.py <<'EOF'\n{LOG}\nEOF").save()
    assert set(authors(repository)) == {None}


def test_a_new_twin_of_a_committed_line_is_the_agents(repository):
    repository.write("cart.py", HANDLERS)
    repository.commit(0)
    repository.codex(1).prompt("go").bash(f"cat >> cart.py <<'EOF'\n{LOG}\nEOF").save()
    assert authors(repository, text=f"{HANDLERS}{LOG}\n") == [None] * 6 + [B]


def test_merged_and_renamed_work_keeps_its_authors_through_commits(repository):
    other = repository.worktree("topic")
    other.claude().prompt("go").write("old.py", CART).save()
    other.write("old.py", CART)
    other.commit(1)
    repository.git("merge", "-q", "--no-ff", "topic", at=repository.time(2))
    codex = repository.codex(3).prompt("go").bash("mv old.py cart.py")
    codex.edit("cart.py", "    return net", "    return round(net)").save()
    repository.git("mv", "old.py", "cart.py")
    repository.write("cart.py", CART.replace("return net", "return round(net)") + "mine = 1\n")
    repository.commit(4)
    assert authors(repository) == [A, A, B, None]


def test_a_merged_file_keeps_its_author_however_much_a_person_adds(repository):
    other = repository.worktree("topic")
    other.claude().prompt("go").write("cart.py", CART).save()
    other.write("cart.py", CART)
    other.commit(1)
    repository.git("merge", "-q", "topic", at=repository.time(1.5))
    repository.write("cart.py", CART + MINE)
    repository.commit(2)
    assert authors(repository) == [A] * 3 + [None] * 8


def test_a_small_edit_of_a_removed_file_is_not_in_its_successor(project):
    project.codex().prompt("go").edit("cart.py", "import os", "import sys").bash("rm cart.py").save()
    assert set(authors(project, text=MINE)) == {None}


def test_git_is_asked_no_more_often_for_a_long_history(repository, monkeypatch):
    text = ""
    for n in range(12):
        repository.claude(2 * n, f"s{n}").prompt("go").bash(f"echo line_{n} >> cart.py").save()
        repository.write("cart.py", text := f"{text}line_{n}\n")
        repository.commit(2 * n + 1)
    repository.home.scan()
    calls, run = [], git.run
    monkeypatch.setattr(git, "run", lambda *words, **options: calls.append(words) or run(*words, **options))
    assert authors(repository) == [f"s{n}" for n in range(12)]
    assert 0 < len(calls) < 15
