"""A file is a repository and a relative path, wherever the repository lies."""

import shutil
import subprocess

import pytest

from tests.history.conftest import Project
from tests.support import wait_for
from tests.support.transcripts import Claude, Codex
from touchlog.repos import git
from touchlog.repos.identity import normalized_remote

PAY = (
    "def charge(card, amount):\n    fee = amount * PROCESSING_RATE\n"
    "    receipt = gateway.send(card, amount + fee)\n    return receipt.confirmation_number\n"
    "def refund(card, amount):\n"
)
OTHER = PAY.replace("card", "boat").replace("amount", "knots").replace("receipt", "route")
A = "claude-1"


@pytest.fixture
def shop(repository):
    """A repository in which a session wrote lib/pay.py, which is committed."""
    repository.claude().prompt("Take payments").write("lib/pay.py", PAY).save()
    repository.write("lib/pay.py", PAY)
    repository.commit(1)
    return repository


def clone(project, name, *options):
    project.git(
        "clone", "-q", *options, f"file://{project.path}", project.home.path / name, at=project.time(20)
    )
    return Project(project.home, name, project.zero)


def another_project(home, name, zero, text=OTHER):
    other = Project(home, name, zero)
    other.git("init", "-q")
    other.write("lib/pay.py", text)
    other.commit(20, message="Something else")
    return other


def prompts(project, name="lib/pay.py"):
    return [touch["prompt"] for touch in project.home.json("who", project.path / name)]


def reasons(home):
    return {folder["path"]: folder["reason"] for repo in home.json("repos") for folder in repo["folders"]}


def assert_follows(project):
    home = project.home
    assert prompts(project) == prompts(project, "lib") == prompts(project, "") == ["Take payments"]
    assert [line["agent_session_id"] for line in home.json("blame", project.path / "lib/pay.py")] == [A] * 5
    assert [row["lines"] for row in home.json("commit", "--repo", project.path)] == [5]
    assert [session["agent_session_id"] for session in home.json("sessions", "--repo", project.path)] == [A]
    assert len(home.json("diff", A, project.path / "lib/pay.py")) == 1


@pytest.mark.parametrize("is_scanned_first", [True, False])
def test_a_renamed_folder_keeps_its_history_and_its_successor_gets_none(
    shop, home, monkeypatch, is_scanned_first
):
    if is_scanned_first:
        home.scan()
    monkeypatch.chdir(home.path)
    shop.path.rename(home.path / "store")
    successor = another_project(home, "shop", shop.zero)
    successor.git("reflog", "expire", "--expire=all", "--all")
    home.scan()
    assert prompts(successor) == home.json("sessions", "--repo", successor.path) == []
    assert {line["session_id"] for line in home.json("blame", successor.path / "lib/pay.py")} == {None}
    assert_follows(Project(home, "store", shop.zero))
    successor.codex(25).prompt("Sail").write("lib/pay.py", OTHER).save()
    home.scan()
    assert prompts(successor) == ["Sail"]
    assert_follows(Project(home, "store", shop.zero))


def test_an_older_clone_that_is_moved_into_the_place_gets_nothing(shop, home, monkeypatch):
    older = Project(home, "boats", shop.zero)
    older.git("init", "-q")
    older.write("lib/pay.py", OTHER)
    older.commit(-90, message="Something else")
    monkeypatch.chdir(home.path)
    shop.path.rename(home.path / "store")
    older.path.rename(shop.path)
    home.scan()
    assert prompts(shop) == []
    assert_follows(Project(home, "store", shop.zero))


def test_an_empty_repository_contradicts_nothing(project, home):
    claude = project.claude(-600).prompt("Take payments")
    for name in ("lib/pay.py", "b.py", "c.py"):
        claude.edit(name, PAY, OTHER)
    claude.save()
    project.git("init", "-q")
    home.scan()
    assert prompts(project) == ["Take payments"]


def test_a_successor_does_not_inherit_the_work_trees_either(shop, home, monkeypatch):
    shop.worktree("topic").claude(2, "claude-2").prompt("Aside").edit("lib/pay.py").save()
    home.scan()
    assert prompts(shop) == ["Aside", "Take payments"]
    monkeypatch.chdir(home.path)
    shutil.rmtree(shop.path)
    assert prompts(another_project(home, "shop", shop.zero)) == []


@pytest.mark.parametrize("has_git", [True, False])
def test_a_successor_without_a_commit_gets_nothing_either(shop, home, monkeypatch, has_git):
    home.scan()
    monkeypatch.chdir(home.path)
    shop.path.rename(home.path / "store")
    successor = Project(home, "shop", shop.zero)
    successor.write("lib/pay.py", OTHER)
    if has_git:
        successor.git("init", "-q")
    assert prompts(successor) == []


@pytest.mark.parametrize("options", [(), ("--depth", "1")])
def test_a_clone_has_the_history_even_once_the_original_is_gone(shop, home, monkeypatch, options):
    home.scan()
    second = clone(shop, "second", *options)
    monkeypatch.chdir(second.path)
    shutil.rmtree(shop.path)
    assert_follows(second)
    assert home.json("show", "last")["agent_session_id"] == A
    assert home.json("blame", shop.path / "lib/pay.py") == home.json("blame", "lib/pay.py")


@pytest.mark.parametrize("folder", ["/Users/someone/code/shop", "D:\\code\\shop"])
def test_another_machines_folder_is_placed_by_the_text_that_stands_here(repository, home, folder):
    claude = Claude(home, cwd=folder, start=repository.time(0)).prompt("Take payments")
    claude.call("Write", file_path="lib/pay.py", content=PAY).result("File created successfully").save()
    Claude(home, "asks", folder, repository.time(2)).prompt("Only a question").save()
    repository.write("lib/pay.py", PAY)
    repository.commit(1)
    home.scan()
    recorded = folder.replace("\\", "/")
    assert prompts(repository) == ["Take payments"]
    assert reasons(home)[recorded] == "text"
    assert home.sql("SELECT path, relative_path FROM touches") == [(f"{recorded}/lib/pay.py", "lib/pay.py")]
    assert home.sql("SELECT DISTINCT repo_id FROM sessions") == [repository.git("rev-parse", "HEAD~")[:16]]
    for name in (folder, recorded, "shop", "."):
        assert len(home.json("sessions", "--repo", name)) == 2
    assert len(home.json("who", f"{recorded}/lib/pay.py")) == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lib/pay.py", OTHER),
        ("lib/pay.py", "def charge(card, amount):\n"),
        ("lib/pay.py", PAY + OTHER + OTHER.upper() + OTHER.title()),
        ("other/place.py", PAY),
        ("LICENSE", PAY),
    ],
)
def test_a_name_a_line_or_boilerplate_is_no_evidence(repository, home, name, text):
    Claude(home, cwd="/elsewhere/shop", start=repository.time(0)).prompt("go").write(name, text).save()
    repository.write("lib/pay.py", PAY)
    repository.write("LICENSE", PAY)
    repository.commit(1)
    home.scan()
    assert prompts(repository, "") == []
    assert reasons(home) == {"/elsewhere/shop": "unknown"}


@pytest.mark.parametrize("evidence", ["made", "seen", "remote"])
def test_commits_and_remotes_place_a_folder_that_began_below_the_top(repository, home, evidence):
    repository.git("remote", "add", "origin", "git@code.invalid:Acme/shop.git")
    repository.write("lib/pay.py", "x = 2\n")
    sha = repository.commit(1)
    session = Codex(home, cwd="/build/ws/lib", start=repository.time(0))
    if evidence == "remote":
        session.records[0]["payload"]["git"]["repository_url"] = "https://code.invalid/acme/shop"
    session.prompt("Raise it").edit("pay.py")
    if evidence != "remote":
        session.bash(
            *(
                ("git commit -am Work", f"[main {sha[:7]}] Work")
                if evidence == "made"
                else ("git log", f"commit {sha}")
            )
        )
    session.save()
    home.scan()
    assert prompts(repository) == ["Raise it"]
    assert reasons(home)["/build/ws"] == ("remote" if evidence == "remote" else "commits")


def test_commits_that_a_session_saw_in_another_folder_are_no_evidence(repository, home):
    log = f"commit {repository.git('rev-parse', 'HEAD')}"
    Claude(home, cwd="/build/app").prompt("go").bash("git -C ../shop log", log).write("README").save()
    home.scan()
    assert prompts(repository, "README") == []


def test_two_projects_that_followed_each_other_at_one_path_are_told_apart(repository, home):
    Claude(home, "one", "/workspace", repository.time(0)).prompt("Take payments").write(
        "lib/pay.py", PAY
    ).save()
    Claude(home, "two", "/workspace", repository.time(9)).prompt("Sail").write("lib/pay.py", OTHER).save()
    repository.write("lib/pay.py", PAY)
    boats = another_project(home, "boats", repository.zero)
    home.scan()
    assert (prompts(repository), prompts(boats)) == (["Take payments"], ["Sail"])


@pytest.mark.parametrize("name", ["topic", "shop/.trees/topic"])
def test_a_work_tree_that_was_removed_before_the_first_scan_is_placed(repository, home, name):
    other = repository.worktree(name)
    other.claude().prompt("Take payments").write("lib/pay.py", PAY).save()
    other.write("lib/pay.py", PAY)
    other.commit(1)
    repository.git("worktree", "remove", other.path)
    repository.git("merge", "-q", "topic", at=repository.time(2))
    home.scan()
    assert_follows(repository)
    assert len(home.json("sessions", "--repo", "shop")) == 1
    assert home.sql("SELECT relative_path FROM touches") == ["lib/pay.py"]


def test_a_submodule_is_a_repository_of_its_own(shop, home):
    parent = another_project(home, "parent", shop.zero)
    parent.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", shop.path, "vendor/shop")
    parent.claude(25, "claude-2").prompt("Bump").edit("vendor/shop/README", "A", "The").write("top.py").save()
    home.scan()
    assert prompts(parent, "vendor/shop/lib/pay.py") == ["Take payments"]
    assert prompts(shop, "README") == ["Bump"]
    assert prompts(parent, "") == ["Bump", "Bump"]
    assert sorted(home.sql("SELECT relative_path FROM touches")) == ["README", "lib/pay.py", "top.py"]


def test_evidence_that_a_pull_brings_is_found(repository, home):
    second = clone(repository, "second")
    Claude(home, cwd="/laptop/shop", start=repository.time(0)).prompt("Take payments").write(
        "lib/pay.py", PAY
    ).save()
    home.scan()
    assert prompts(second) == []
    repository.write("lib/pay.py", PAY)
    repository.commit(1)
    second.git("pull", "-q")
    assert prompts(second) == ["Take payments"]


def test_a_folder_is_not_placed_again_on_every_query(shop, home, monkeypatch):
    Claude(home, "lost", "/nowhere").prompt("go").write("lib/pay.py", OTHER).save()
    home.scan()
    second = clone(shop, "second")
    assert prompts(second) == prompts(shop)
    monkeypatch.setattr(git, "run", lambda *_, **__: pytest.fail("git was asked"))
    assert prompts(second) == prompts(shop) == ["Take payments"]


@pytest.mark.parametrize("target", ["shop", "shop/packages/pay", "plain"])
def test_link_and_unlink_overrule_the_evidence(repository, home, target):
    claude = Claude(home, cwd="/old/pay").prompt("Small").write("a.py").save()
    home.scan()
    folder = Project(home, target)
    assert prompts(folder, "a.py") == []
    assert home.cli("link", "/old/pay/", folder.path).returncode == 0
    Claude(home, "later", "/old/pay", claude.clock).prompt("Later").edit("a.py").save()
    home.scan()
    assert prompts(folder, "a.py") == ["Later", "Small"]
    assert reasons(home)["/old/pay"] == "link"
    assert home.cli("unlink", "/old/pay").returncode == 0
    assert prompts(folder, "a.py") == []
    assert len(home.json("who", "/old/pay/a.py")) == 2


def test_an_unlinked_folder_stays_out_whatever_the_evidence(repository, home):
    Claude(home, cwd="/old/shop").prompt("Take payments").write("lib/pay.py", PAY).save()
    repository.write("lib/pay.py", PAY)
    home.scan()
    assert prompts(repository) == ["Take payments"]
    home.cli("unlink", "/old/shop")
    assert reasons(home) == {"/old/shop": "unlinked"}
    assert prompts(repository) == []


def test_link_names_what_is_wrong(shop, home):
    home.scan()
    assert "no session has worked in" in home.cli("link", "/never", ".").stderr
    assert "not a folder" in home.cli("link", shop.path, "missing").stderr


@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_a_remote_is_what_git_says_it_is(shop, home, scope):
    shop.git("remote", "add", "origin", "work:acme/shop")
    home.scan()
    shop.git("config", scope, "url.git@code.invalid:.insteadOf", "work:")
    assert "code.invalid/acme/shop" in home.json("repos")[0]["remotes"]


def test_a_repository_with_a_reftable_is_dated_and_its_first_commit_noticed(project, home):
    if "ref-format" not in subprocess.run(["git", "init", "-h"], capture_output=True, text=True).stdout:
        pytest.skip("this git has no reftable")
    project.git("init", "-q", "--ref-format=reftable")
    assert prompts(project) == []
    root = project.commit(-60)
    project.claude().prompt("Take payments").write("pay.py").save()
    home.scan()
    assert (reasons(home), home.json("repos")[0]["root_commits"]) == ({str(project.path): "git"}, [root])


def test_what_git_could_not_say_is_asked_again(shop, home, monkeypatch):
    shop.git("remote", "add", "origin", "git@code.invalid:acme/shop")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(home.path / "nothing"))
        home.scan()
        assert prompts(shop) == ["Take payments"]
    assert home.json("repos")[0]["remotes"] == ["code.invalid/acme/shop"]


def test_the_daemon_places_a_live_session(repository, home):
    home.daemon()
    repository.claude(30).prompt("go").write("lib/pay.py", PAY).save()
    wait_for(lambda: home.sql("SELECT relative_path FROM touches") == ["lib/pay.py"])


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("git@code.invalid:Acme/Shop.git", "code.invalid/acme/shop"),
        ("ssh://git@code.invalid:2222/acme/shop.git/", "code.invalid/acme/shop"),
        ("https://me:secret@code.invalid/acme/shop", "code.invalid/acme/shop"),
        ("/srv/git/shop.git", None),
        ("file:///srv/git/shop.git", None),
        ("C:/code/shop", None),
        ("https://[broken", None),
    ],
)
def test_remotes_are_known_in_any_spelling(url, name):
    assert normalized_remote(url) == name
