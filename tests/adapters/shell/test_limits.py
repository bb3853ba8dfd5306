"""No input raises, crashes the parser or goes on without end, and most never reach the parser."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from touchlog_adapters import diffs
from touchlog_adapters.shell import Outcome, commits, final_cwd, may_write, moves_head, pretest, touches
from touchlog_adapters.shell.scripts import Command, with_scripts

PIECES = [
    *["&&", "||", "|", ";", "&", "(", ")", "{", "}", ">", ">>", "2>&1", ">&-", "<<<", "<", "<(", "$(", "${"],
    *["$((", "))", "`", "'", '"', "\\", "#", "!", "*", "~", "=", ",", "..", "[[", "]]", ";;"],
    *["\n", "\0", "\r", "\ud83d", "é", "{\U000e0100", "<<EOF"],
    *["<<-'EOF'", "\nEOF\n", "''", "$x", "x=", "f()"],
    *["if a; then", "else", "fi", "for x in", "while", "; do", "; done", "case a in", "esac", "set -e", "f"],
    *["rm", "cp", "mv", "ln", "tee", "sed -i", "perl -pi", "cd", "popd", "exit", "echo", "printf %s", "eval"],
    *["git commit", "git checkout", "git apply", "patch -p", "bash -c", "python -c", "node -e"],
    *[
        "sudo",
        "black",
        "curl -O",
        "apply_patch",
        "a.py",
        "lib/",
        "/dev/null",
        "file://[",
        "-",
        "--",
        "-f",
        "-t",
    ],
]
COMMANDS = st.builds(
    str.join, st.sampled_from([" ", " ", ""]), st.lists(st.sampled_from(PIECES), max_size=12)
)
OUTCOMES = st.builds(
    Outcome,
    st.sampled_from([0, 1, None]),
    st.sampled_from(["", "[main abc1234] a", "rm: a.py: No such file", "bash: cd: lib/: No such file"]),
    st.booleans(),
)


@settings(max_examples=250, derandomize=True, deadline=None, database=None)
@given(COMMANDS | st.text(max_size=30), OUTCOMES)
def test_any_text_gives_a_well_formed_answer(text: str, outcome: Outcome) -> None:
    command = f"cd . > first; {text}"

    found = touches(command, "/p", outcome)

    assert len({(touch.path, touch.op) for touch in found}) == len(found)
    assert all(touch.path.startswith("/") and "\0" not in touch.path + (touch.diff or "") for touch in found)
    assert may_write(command)
    assert (final_cwd(command, "/p", outcome) or "/").startswith("/")
    assert commits(command, outcome.output) in ([], ["abc1234"])
    assert not moves_head(command) or "git" in command or "gh " in command


@pytest.mark.parametrize(
    "filler",
    [
        pytest.param("a | " * 8000, id="operators"),
        pytest.param("a=(" * 20_000, id="arrays"),
        pytest.param("{ " * 400 + "a" + "; }" * 400, id="nesting"),
        pytest.param("x" * 3_000_000, id="size"),
        pytest.param("f() { f; }; f", id="recursion"),
        pytest.param("for a in {1..99}; do for b in {1..99}; do :; done; done", id="loops"),
    ],
)
def test_a_script_beyond_the_limits_gives_nothing_and_may_write(filler: str) -> None:
    command = f"{filler}\nrm x.py"

    assert touches(command, "/p", Outcome(0)) == []
    assert may_write(command)


@pytest.mark.parametrize("growth", ["x=ab; " + "x=$x$x; " * 60, "x=a; echo " + "{a,b}" * 60 + "; x=$y; "])
def test_a_value_that_explodes_is_unknown(growth: str) -> None:
    assert [touch.path for touch in touches(f"{growth}rm $x y.py", "/p", Outcome(0))] == ["/p/y.py"]


@pytest.mark.parametrize(
    ("program", "code"),
    [
        pytest.param("node", "writeFileSync(p," * 12_000, id="nested calls"),
        pytest.param("node", "x = 'a'" + " + 'b'" * 3000, id="sum"),
        pytest.param("python", "a = []\n" + "a = [a, a]\n" * 60 + "open('a', encoding=a)", id="list"),
        pytest.param(
            "python",
            "x = 'a\\nb'\n" + "x += x\n" * 10 + "open('a').read().replace(x, x + x)\n" * 200,
            id="texts",
        ),
    ],
)
def test_inline_code_that_is_too_costly_to_follow_spares_the_other_steps(program: str, code: str) -> None:
    found = touches(f"{program} - <<'EOF'\n{code}\nEOF\nrm x.py", "/p", Outcome(0))

    assert [touch.path for touch in found] == ["/p/x.py"]


def test_half_a_surrogate_pair_is_no_exact_text() -> None:
    [touch] = touches(r"""python -c 'open("a", "w").write("\ud83d")' """, "/p", Outcome(0))

    assert (touch.path, touch.exact) == ("/p/a", None)


def test_a_large_heredoc_does_not_count_against_the_limits() -> None:
    text = "a | (b && {\U000e0100\n" * 20_000

    [touch] = touches(f"cat > f <<'EOF'\n{text}EOF", "/p", Outcome(0))

    assert touch.diff == diffs.whole_file(text)


@pytest.mark.parametrize(
    "command",
    [
        "go test ./... 2>&1 | tail -5",
        "grep -rni 'a' . 2>/dev/null",
        "sed -n '1,80p' x.py | grep -i a",
        "git diff HEAD -- x.py && git checkout -b topic",
        "rg 'a -> b|rm x' src",
        "git commit -F - <<'EOF'\nDon't rm it <a@example.com>\nEOF",
        "npm install && ruff check .",
        "node -e 'run(x => x)'",
    ],
)
def test_common_commands_do_not_reach_the_parser(command: str) -> None:
    assert not pretest.may_touch(command)


def test_the_parser_is_not_loaded_until_it_is_needed() -> None:
    code = (
        "import sys; from touchlog_adapters import shell; shell.touches('ls', '/', shell.Outcome(0));"
        "print('tree_sitter' in sys.modules)"
    )

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize(("before", "after"), [(250, 0), (900, 900), (5000, 0)])
def test_an_error_among_many_others_invents_no_touch(before: int, after: int) -> None:
    names = [*range(before), "kept.py", *range(-after, 0)]
    output = "".join(
        f"rm: cannot remove '{name}': No such file or directory, nor anything like it\n" for name in names
    )

    found = touches("rm $(cat list); rm kept.py; rm gone.py; ls", "/p", Outcome(0, output))

    assert [touch.path for touch in found] == (["/p/gone.py"] if before < 2000 else [])


def test_a_makefile_whose_variables_multiply_is_read_within_bounds(tmp_path):
    (tmp_path / "Makefile").write_text(f"all: {'a ' * 999}\n\techo {'$^' * 9999}\nX = {'$(X)' * 999}\n")
    _, recipe = with_scripts(Command("make", str(tmp_path)), lambda path: False)
    assert recipe.text.startswith("echo a a")
    assert len(recipe.text) < 10**6


def test_a_constant_that_names_itself_is_followed_once(tmp_path):
    (tmp_path / "a.js").write_text(f"out = {'out + ' * 999}'a.txt'\nfs.writeFileSync(out, 1)\n")
    _, script = with_scripts(Command("node a.js", str(tmp_path)), lambda path: False)
    assert script[2] == (f"{tmp_path}/a.txt",)
