"""Which lines two sessions clash on, in one work tree and in two."""

import pytest

from tests.worktree.conftest import Agent, desk  # noqa: F401
from touchlog.history.conflicts import find_conflicts
from touchlog.repos import git
from touchlog.store.opening import reading

LINES = "".join(f"value_{n} = {n}\n" for n in range(1, 21))


@pytest.fixture
def main(desk):  # noqa: F811
    desk.begin(**{"cart.py": LINES, "tax.py": LINES, "log.md": LINES, ".gitattributes": "*.md merge=union\n"})
    return desk


@pytest.fixture
def topic(main):
    """An agent in a sibling work tree, with the same clock."""
    other = main.worktree("topic")
    return Agent(main, other.claude(0, "topic"), False).turn()


def edit_there(agent, name, old, new):
    path = agent.desk.home.path / "topic" / name
    path.write_text(path.read_text().replace(old, new))
    return agent.record(lambda transcript: transcript.edit(name, old, new))


def listed(desk, *paths):  # noqa: F811
    desk.scan()
    return [
        (
            "coming" if conflict["is_coming"] else conflict["overlaps"],
            {
                (party["agent_session_id"], party["path"].removeprefix(f"{desk.home.path}/")): [
                    (span["first"], span["last"]) for span in party["lines"]
                ]
                for party in conflict["sessions"]
            },
        )
        for conflict in desk.home.json("conflicts", *paths)
    ]


def test_in_one_work_tree_overlapping_lines_come_first(main):
    one, two = main.agent("one"), main.agent("two", "codex")
    one.edit("cart.py", "value_5 = 5\n", "value_5 = 50\nextra = 1\n").edit("tax.py", "_5 = 5", "_5 = 50")
    two.edit("cart.py", "extra = 1", "extra = 2").edit("tax.py", "value_6 = 6", "value_6 = 60")
    assert listed(main) == [
        (True, {("one", "shop/cart.py"): [(6, 6)], ("two", "shop/cart.py"): [(6, 6)]}),
        (False, {("one", "shop/tax.py"): [], ("two", "shop/tax.py"): []}),
    ]
    table = main.do("conflicts").stdout.splitlines()
    assert "line 6" in table[1] and "no overlap" in table[3]


def test_two_work_trees_clash_until_one_holds_the_other(main, topic):
    main.agent("one").edit("cart.py", "value_15 = 15", "value_15 = 0").edit("tax.py", "_3 = 3", "_3 = 0")
    main.agent("beside").edit("cart.py", "value_1 = 1\n", "value_1 = 1\nfirst = 1\nsecond = 2\n")
    edit_there(topic, "cart.py", "value_7 = 7\n", "")
    edit_there(topic, "cart.py", "value_15 = 15", "value_15 = 1\nmore = 1")
    edit_there(topic, "tax.py", "_9 = 9", "_9 = 0")
    coming = ("coming", {("one", "shop/cart.py"): [(17, 17)], ("topic", "topic/cart.py"): [(14, 15)]})
    assert listed(main)[:1] == listed(main, "../topic") == [coming]
    assert listed(main, "tax.py") == []
    assert "~/shop/cart.py will not merge with ~/topic/cart.py" in main.do("conflicts").stdout

    main.sh("git commit -qam Ours; git -C ../topic commit -qam Theirs")
    assert listed(main) == [coming]
    main.sh("! git merge topic && git checkout --theirs cart.py && git commit -qam Merged")
    assert listed(main) == []


@pytest.mark.parametrize(
    ("ours", "name", "theirs", "is_coming"),
    [
        ("sed -i s/_4.=.4/_4=0/ cart.py", "cart.py", "_5 = 5", True),
        ("sed -i 's/_5 = 5/_5 = 0/' cart.py", "cart.py", "_5 = 5", False),
        ("sed -i s/_5.=.5/_5=1/ log.md", "log.md", "_5 = 5", False),
        ("rm cart.py", "cart.py", "_5 = 5", True),
        ("git mv cart.py basket.py", "cart.py", "_5 = 5", False),
    ],
)
def test_it_is_coming_just_when_git_would_fail(main, topic, ours, name, theirs, is_coming):
    main.agent("one").run(ours)
    edit_there(topic, name, theirs, "_5 = 0")
    assert [kind for kind, _ in listed(main)] == ["coming"] * is_coming
    main.sh("git commit -qam Ours; git -C ../topic commit -qam Theirs")
    assert ("CONFLICT" in main.bash("git merge topic || true")) == is_coming


def test_lines_that_no_session_changed_are_no_conflict_of_theirs(main, topic):
    main.sh("sed -i s/_5.=.5/_5=1/ cart.py && git commit -qam Upstream")
    main.agent("one").edit("cart.py", "value_15 = 15", "value_15 = 0")
    edit_there(topic, "cart.py", "_5 = 5", "_5 = 0")
    assert listed(main) == []


def test_nothing_is_woven_or_merged_again_until_something_changes(main, topic, monkeypatch):
    main.agent("one").edit("cart.py", "_5 = 5", "_5 = 1")
    main.agent("two").edit("cart.py", "_9 = 9", "_9 = 1")
    edit_there(topic, "cart.py", "_5 = 5", "_5 = 0")
    main.scan()
    with reading() as db, monkeypatch.context() as patch:
        found = find_conflicts(db, 60)
        patch.setattr(git, "blobs", None)
        assert find_conflicts(db, 60) == found and len(found) == 2
    main.save("cart.py", LINES)
    assert listed(main) == []


def test_dirty_lists_all_work_trees(main, topic):
    main.worktree("clean")
    main.worktree("gone")
    main.sh("rm -r ../gone")
    main.agent("one").edit("cart.py", "_5 = 5", "_5 = 1")
    edit_there(topic, "tax.py", "_5 = 5", "_5 = 0")
    starts = [line.split()[:2] for line in main.do("dirty", "--all-worktrees").stdout.splitlines()]
    assert [words for words in starts if words and words[0] != "PATH"] == [
        *(["~/shop"], [".M", "cart.py"]),
        *(["~/clean"], ["Nothing", "is"]),
        *(["~/topic"], [".M", "tax.py"]),
    ]
    [file] = main.home.json("dirty", "--all-worktrees", "tax.py")
    assert (file["path"], file["owners"][0]["agent_session_id"]) == (
        f"{main.home.path}/topic/tax.py",
        "topic",
    )
