"""The questions about a command other than what it touched."""

import pytest

from touchlog_adapters.shell import Outcome, command_line, commits, final_cwd, may_write, moves_head, reaches

MADE = "[main abc1234] Fix it\n 1 file changed\n"


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("git add -A && git commit -m 'Fix it'", MADE, ["abc1234"]),
        ("git -C lib commit -m \"$(cat <<'EOF'\nIt's fixed\nEOF\n)\"", MADE, ["abc1234"]),
        ("bash -c 'git revert HEAD'", "[detached HEAD 0123456789] Revert", ["0123456789"]),
        ("git commit -m a", "[fix/a (root-commit) abc1234] a", ["abc1234"]),
        ("git cherry-pick a b", "[main 1111111] a\n[main 2222222] b", ["1111111", "2222222"]),
        ("git commit -m a", "nothing to commit", []),
        ("cat session.log", MADE, []),
        ("grep -A1 'git commit' session.log", MADE, []),
        ("ssh host git commit -m a", MADE, []),
    ],
)
def test_commits_need_both_the_command_and_its_report(command: str, output: str, expected: list[str]) -> None:
    assert commits(command, output) == expected


@pytest.mark.parametrize(
    "command",
    [
        "",
        "ls -la && cat a 2>/dev/null | head -5 2>&1",
        "rg -n 'a > b' | sort | uniq -c",
        "sed -n '1,20p' x.py; sed 's/new/old/g' x.py",
        "git -C lib status; git diff HEAD~1; git log -3; git branch -a; git stash list; git remote -v",
        'for f in $(ls); do echo "$(wc -l < $f)"; done',
        "find . -name '*.py' | xargs grep -l a",
        "awk '$1 > 2 {print $1}' x",
        "bash -c 'ls'",
        "[ -f a ] && echo '$(rm a)'",
    ],
)
def test_known_readers_do_not_write(command: str) -> None:
    assert not may_write(command)


@pytest.mark.parametrize(
    "command",
    [
        "make",
        "ls > out",
        "{ ls; } >> $LOG",
        "$EDITOR x",
        "./ls",
        'echo "$(make)"',
        "x=`make`",
        "diff <(make) a",
        "cat <<EOF\n$(make)\nEOF",
        "case $(make) in a) ls;; esac",
        "sed -i s/a/b/ x",
        "sed -n '/a/w out' x",
        "awk '{print > \"out\"}' x",
        "find . -delete",
        "ls | xargs rm",
        "sort -o a b",
        "uniq a b",
        "git diff --output=a",
        "git stash",
        "git branch -D old",
        "ls 'unclosed",
    ],
)
def test_anything_else_may_write(command: str) -> None:
    assert may_write(command)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git checkout main", True),
        ("git fetch && git -C lib rebase origin/main", True),
        ("git stash pop", True),
        ("git restore .", True),
        ("git checkout main -- src", True),
        ("gh pr checkout 5", True),
        ("git checkout main -- x.py", False),
        ("git restore --staged .", False),
        ("git stash list; git merge-base a b", False),
        ("git commit -m 'git pull'", False),
        ("make", False),
    ],
)
def test_moves_head(command: str, expected: bool) -> None:
    assert moves_head(command) is expected


@pytest.mark.parametrize(
    ("command", "outcome", "expected"),
    [
        ("cd lib && make", Outcome(2, "Error"), "/p/lib"),
        ("cd lib && sleep 60", Outcome(interrupted=True), "/p/lib"),
        ("make && cd lib", Outcome(0), "/p/lib"),
        ("bash -c 'cd lib'", Outcome(0), "/p"),
        ("echo 'cd lib'", Outcome(0), "/p"),
        ("cd $(mktemp -d)", Outcome(0), None),
        ("cd", Outcome(0), None),
        ("test -d lib && cd lib; ls", Outcome(0), None),
    ],
)
def test_final_cwd(command: str, outcome: Outcome, expected: str | None) -> None:
    assert final_cwd(command, "/p", outcome) == expected


@pytest.mark.parametrize(
    ("argv", "expected"),
    [
        (["bash", "-lc", "ls > a"], "ls > a"),
        (["/usr/bin/zsh", "-l", "-c", "ls"], "ls"),
        (["bash", "-c", "ls $0", "a"], "bash -c 'ls $0' a"),
        (["ssh", "-c", "a b"], "ssh -c 'a b'"),
        ([], ""),
    ],
)
def test_command_line(argv: list[str], expected: str) -> None:
    assert command_line(argv) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("find src -name '*.py' -exec sed -i 's/old/new/g' {} +", [("/w/src/**/*.py", "modify", "new")]),
        ("find src -name '*.go' -exec gofmt -w {} ';'", [("/w/src/**/*.go", "modify", None)]),
        ("find . -name '*.orig' -delete", [("/w/**/*.orig", "delete", None)]),
        ("grep -rl old src | xargs sed -i 's/old/new/g'", [("/w", "modify", "new")]),
        ("git ls-files | xargs -I F perl -pi -e 's/old/new/' F", [("/w", "modify", "new")]),
        ("find . -not -name '*.py' -delete", []),
        ("find . -name '*.py' -exec grep -l old {} +", []),
        ("ls | xargs rm", []),
    ],
)
def test_find_and_xargs_reach_what_their_program_changes(command, expected):
    found = [(one.pattern, one.op, one.exact and one.exact.edits[0].new) for one in reaches(command, "/w")]
    assert found == expected
