"""Run harmless scripts in a real bash, and compare what is reported with what happened on the disk."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from touchlog_adapters import diffs
from touchlog_adapters.applying import applied
from touchlog_adapters.events import Touch
from touchlog_adapters.shell import Outcome, final_cwd, may_write, touches

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")

FILES = {"a.txt": "one\n", "b.txt": "two\n", "my notes.md": "three\n", "lib/c.txt": "four\n"}

EXACT = [
    "echo hi > new.txt",
    "echo hi >> a.txt; echo again >> a.txt",
    "echo one > n.txt; echo two >> n.txt; echo three >> n.txt",
    "printf one > n.txt; echo two >> n.txt",
    "echo a > n.txt b c",
    "> n.txt echo first",
    ": > a.txt",
    "printf '%s=%s\\n' a 1 b 2 c > n.txt",
    "printf '100%%\\tdone\\n' >| a.txt",
    "echo -e 'x\\ty\\nz' > n.txt",
    "echo \"it's\" 'a \"b\"' c\\ d $'e\\tf' > n.txt",
    "echo żółć \U000e0100 > é.txt",
    "echo out &> both.log; ls missing 2> err.log",
    "echo x > /dev/null; echo y >&2; echo z 2>&1",
    "cat > n.txt <<'EOF'\n\n  $HOME `x` \\\nEOF is near\n  EOF\nrm a.txt\nEOF",
    "v=7\ncat <<EOF > n.txt\nv=$v \\$v 'q' \"r\" \\n a\\\nb\nEOF",
    "cat > n.txt <<-EOF\n\t\tindented\n\tEOF",
    "cat > n.txt <<EOF; rm a.txt\nx\nEOF",
    "cat <<A > n.txt && cat <<B > m.txt\n1\nA\n2\nB",
    "cat <<'EOF' | tee n.txt lib/m.txt\nx\nEOF",
    "cat > n.txt <<EOF\nEOF",
    "tee -a a.txt <<< 'more'",
    'echo "$(cat <<\'EOF\'\nit\'s "a" > b.txt\nEOF\n)"; rm a.txt',
    "# don't rm b.txt\nrm a.txt # > c.txt",
    "echo 'rm a.txt > b.txt'; grep -c '>' a.txt",
    "true\n\\rm a.txt",
    "rm a.\\\ntxt \\\n  b.txt",
    "rm 'my notes.md' missing.txt b.txt",
    "rm -r lib",
    "cp a.txt lib/; cp b.txt lib/d.txt",
    "cp a.txt b.txt lib",
    "cp a.txt missing.txt lib",
    "cp missing.txt n.txt; cp a.txt m.txt",
    "mkdir -p x/y && mv a.txt x/y && cp b.txt x",
    "mv a.txt b.txt lib",
    "mv lib src",
    "mv a.txt{,.bak}",
    "mv a.txt nowhere/a.txt; echo done",
    "touch {x,y}.txt lib/{1..2}.txt",
    "ln -s a.txt link.txt",
    "install -m 644 a.txt lib/d.txt",
    "sed -i.bak s/one/1/ a.txt",
    "sed -i.bak 's/one/1' a.txt; echo done",
    "sort -r a.txt b.txt -o n.txt",
    "echo x > nowhere/n.txt; echo y > n.txt",
    "echo x > nowhere/n.txt && rm a.txt",
    "echo x > lib",
    "rm a.txt && grep -q absent b.txt",
    "rm a.txt && rm missing.txt && rm b.txt",
    "grep -q absent a.txt && rm a.txt",
    "grep -q one a.txt && rm a.txt",
    "false && rm a.txt; rm b.txt",
    "false || rm a.txt",
    "true || rm a.txt",
    "cp missing.txt n.txt || touch fallback.txt",
    "! cp missing.txt n.txt && rm a.txt",
    "no-such-program > n.txt",
    "no-such-program && rm a.txt; rm b.txt",
    "cd lib && rm c.txt",
    "cd lib; cd nowhere; touch n.txt",
    "cp a.txt a.txt 2>/dev/null; cd lib; cp a.txt n.txt; rm c.txt",
    "cd nowhere && touch n.txt",
    "cd nowhere || exit 1; touch n.txt",
    "cd lib; cd ..; cd -; touch n.txt",
    "pushd lib; touch n.txt; popd; touch m.txt",
    "(cd lib && touch n.txt); touch m.txt",
    "cd lib | cat; touch n.txt",
    "{ echo a; echo b; } > n.txt",
    "set -e; touch n.txt; cp missing.txt m.txt; rm a.txt",
    "set -euo pipefail\ngrep -q one a.txt\nrm a.txt\necho done",
    "set -e; grep -q absent a.txt && rm a.txt; rm b.txt",
    "grep -q one a.txt || exit 3; rm a.txt",
    "touch n.txt; exit 0; rm a.txt",
    "if true; then rm a.txt; else rm b.txt; fi",
    "if false; then rm a.txt; elif true; then rm b.txt; else rm -r lib; fi",
    "if [ -f missing ]; then rm a.txt; fi",
    "while false; do rm a.txt; done",
    "case x in y) rm a.txt;; esac",
    'for f in a b; do mv "$f.txt" "$f.md"; done',
    'for f in a.txt lib/c.txt; do cp $f "${f%.txt}.md"; cp $f "x-${f##*/}"; done',
    "for f in a b; do rm $f.txt; break; done",
    'files="a.txt b.txt"; rm $files',
    'export d=lib; n=x; n+=y; touch "$d/$n.txt" "$PWD/p.txt" "$(pwd)/q.txt" ~/h.txt',
    "f() { echo x > nowhere/n.txt; }; f; rm a.txt",
    "unused() { rm a.txt; }; rm b.txt",
    'note() { echo "$2" > "$1"; }; note n.txt one; note m.txt two',
    "bash -c 'cd lib && rm \"$1\"' _ c.txt",
    "sh <<'EOF'\nrm a.txt\nEOF",
    "eval 'rm a.txt'",
    "env X=1 nice -n 1 command rm a.txt",
    "time rm a.txt",
    "echo x > n.txt & wait",
    "touch n.txt; if then",
]


def snapshot(root: Path) -> dict[str, tuple[int, str]]:
    files = (path for path in root.rglob("*") if path.is_file())
    return {str(path): (path.stat().st_mtime_ns, path.read_text("utf-8")) for path in files}


def run(script: str, root: Path) -> tuple[list[Touch], set[str]]:
    """Return the reported touches, and the files that really changed."""
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
        os.utime(root / name, (0, 0))
    before = snapshot(root)
    done = subprocess.run(
        ["bash", "-c", script],
        cwd=root,
        env={"PATH": os.defpath, "HOME": str(root), "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=30,
    )
    after = snapshot(root)
    found = touches(script, str(root), Outcome(done.returncode, done.stdout), home=str(root))
    return found, {path for path in before | after if before.get(path) != after.get(path)}


def paths_of(found: list[Touch]) -> set[str]:
    return {path for touch in found for path in (touch.path, touch.from_path) if path}


def covers(reported: str, changed: str) -> bool:
    return Path(changed).is_relative_to(reported)


@pytest.mark.parametrize("script", EXACT)
def test_touches_are_what_changed_on_disk(script: str, tmp_path: Path) -> None:
    found, changed = run(script, tmp_path)

    reported = paths_of(found)
    assert {path for path in reported if not any(covers(path, file) for file in changed)} == set()
    assert {file for file in changed if not any(covers(path, file) for path in reported)} == set()
    assert may_write(script) or not changed
    for touch in found:
        assert os.path.exists(touch.path) == (touch.op != "delete")
        if touch.diff and touch.op == "write":
            text = Path(touch.path).read_text("utf-8")
            old = FILES.get(str(Path(touch.path).relative_to(tmp_path)), "")
            assert touch.diff in (diffs.whole_file(text), diffs.appended(text.removeprefix(old)))
            assert text in (touch.exact.after, applied(old, touch.exact.edits))


@pytest.mark.parametrize("script", ["cd lib", "cd lib; cd nowhere", "(cd lib)", "cd lib && false", "ls"])
def test_final_cwd_is_where_bash_is_left(script: str, tmp_path: Path) -> None:
    (tmp_path / "lib").mkdir()
    done = subprocess.run(
        ["bash", "-c", f"{script}\ncode=$?; pwd; exit $code"], cwd=tmp_path, capture_output=True, text=True
    )

    left_in = done.stdout.splitlines()[-1]
    assert final_cwd(script, str(tmp_path), Outcome(done.returncode, done.stderr)) == left_in


# Each `@` becomes a new number, so that no step undoes or hides another.
STEPS = st.sampled_from(
    [
        *["echo x > n@.txt", "touch n@.txt", "cp a.txt n@.txt", "echo x | tee n@.txt"],
        *["echo x > gone@/n.txt", "cp gone@.txt n@.txt", "cp gone@.txt n@.txt 2>/dev/null", "cd gone@"],
        *["cd lib", "true", "false", "test -d lib", "test -d gone@", "grep -q absent /dev/null"],
        *["set -e", "set -o pipefail", "exit 0", "exit 1"],
    ]
)
SHAPES = st.sampled_from(
    [
        *["{} && {}", "{} || {}", "{}; {}", "( {} ) && {}", "{{ {}; }} || {}", "( {} ) | cat; {}"],
        *["if {}; then {}; fi", "! {{ {}; }} && {}", "! ( {} ) || {}", "for _ in 1; do {}; done; {}"],
    ]
)
SCRIPTS = st.recursive(STEPS, lambda inner: st.builds(str.format, SHAPES, inner, inner), max_leaves=8)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(SCRIPTS)
def test_no_control_flow_invents_a_touch(tmp_path_factory: pytest.TempPathFactory, shape: str) -> None:
    script = "".join(f"{part}{number}" for number, part in enumerate(f"{shape} #".split("@")))

    found, changed = run(script, tmp_path_factory.mktemp("flow"))

    assert paths_of(found) <= changed
