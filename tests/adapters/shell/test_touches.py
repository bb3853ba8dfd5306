"""The rules for each program, and how the outcome decides which steps count."""

import pytest

from touchlog_adapters.events import ExactText, Touch
from touchlog_adapters.shell import Outcome, touches

OK = Outcome(0)
PATCH = "*** Begin Patch\n*** Add File: n.py\n+x = 1\n*** Delete File: old.py\n*** End Patch\n"
UNIFIED = "--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-a\n+b\n--- /dev/null\n+++ b/y.py\n@@ -0,0 +1 @@\n+c\n"


def told(command: str, outcome: Outcome = OK) -> str:
    """Describe the touches in short: `?` marks a likely one, and `a>b` a rename."""
    return ", ".join(
        f"{touch.op}{'?' * (touch.confidence == 'likely')} "
        + ">".join(path.removeprefix("/p/") for path in (touch.from_path, touch.path) if path)
        for touch in touches(command, "/p", outcome)
    )


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("sed -i s/a/b/ x.py y.py", "modify x.py, modify y.py"),
        ("sed -i '' -e s/a/b/ -e s/c/d/ x.py", "modify x.py"),
        ("sed -E -i .bak s/a/b/ x.py", "modify x.py, write x.py.bak"),
        ("sed -e 's/a b/c/' -i .env", "modify .env"),
        ('sed --in-place "s/$OLD/b/" x.py', "modify x.py"),
        ("perl -0pi -e 's/a/b/' x.py", "modify x.py"),
        ("perl -i.orig -pe 's/a/b/' x.py", "modify x.py, write x.py.orig"),
        ("yq -i '.a = 1' x.yaml", "modify x.yaml"),
        ("truncate -s 0 x.log", "write x.log"),
        ("dd if=a of=b.img", "write b.img"),
        ("cp -t lib a.py b.py", "write lib/a.py, write lib/b.py"),
        ("cp a.py /tmp", "write /tmp/a.py"),
        ("cp .env.example .env", "write .env"),
        ("cp run.sh bin/run", "write bin/run"),
        ('mv "$(mktemp)" x.py', "write x.py"),
        ("mv old new", "rename? old>new"),
        ("ln -sf ../x.py", "write x.py"),
        ("curl -fsSLo x.tgz https://example.com/y", "write x.tgz"),
        ("curl -O 'https://example.com/d/x.tgz?v=1'", "write x.tgz"),
        ("wget -qO x.tgz https://example.com/y", "write x.tgz"),
        ("rm -f x.py", "delete? x.py"),
        ("touch x.py; rm -f x.py", "write x.py, delete x.py"),
        ("rm -f x.py; touch x.py", "write x.py"),
        ("touch x.py; rm x.py; touch x.py", "delete x.py, write x.py"),
        ("git mv a.py lib", "rename? a.py>lib"),
        ("mv a.py lib && ls lib/a.py", "rename a.py>lib/a.py"),
        ("mv old new && ls new/", "rename? old>new"),
        ("git mv a.py lib/", "rename a.py>lib/a.py"),
        ("git -C lib -c a=b rm -r old x.py", "delete lib/old, delete lib/x.py"),
        ("git restore x.py Makefile src", "modify x.py, modify Makefile"),
        ("git restore --staged --worktree x.py", "modify x.py"),
        ("git checkout -- x.py", "modify x.py"),
        ("git checkout --theirs x.py", "modify x.py"),
        ("git checkout main x.py", "write x.py"),
        (f"git apply <<'EOF'\n{UNIFIED}EOF", "modify x.py, create y.py"),
        (f"patch -d lib -p1 <<'EOF'\n{UNIFIED}EOF", "modify lib/x.py, create lib/y.py"),
        ("patch x.py fix.diff", "modify x.py"),
        ("gofmt -s -w x.go lib .", "modify? x.go"),
        ("npx -y prettier@3 --config c.json --write x.ts", "modify? x.ts"),
        ("uv run --with ruff --directory lib ruff check --fix x.py", "modify? lib/x.py"),
        (".venv/bin/python3.12 -m black -l 99 x.py", "modify? x.py"),
        ("pnpm exec eslint --fix x.ts", "modify? x.ts"),
        ("clang-format -style=file -i x.c", "modify? x.c"),
        ("sudo -u web timeout 5 /bin/rm x.py", "delete x.py"),
        ("make && cp a.py b.py; ls", "write? b.py"),
        ("cd $SOMEWHERE && rm x.py /q/y.py", "delete /q/y.py"),
        ("rm *.pyc x.py $(ls) `ls` $X", "delete x.py"),
        ("while read f; do echo $f; done < list > out", "write out"),
    ],
)
def test_a_program_changes_the_files_that_it_names(command: str, expected: str) -> None:
    assert told(command) == expected


@pytest.mark.parametrize(
    "command",
    [
        "sed -n 1,5p x.py | grep -i a",
        "perl -Mstrict -ne print x.py",
        "echo a > /dev/stderr 2>/proc/self/fd/1",
        "echo a | tee /dev/tty >(cat)",
        "[[ a > b ]] && (( 2 > 1 ))",
        "mkdir lib; touch -c x.py",
        "cp x.py lib",
        "cp .env ../other",
        "cp -r lib backup",
        "cp -n a.py b.py",
        "cp $FLAGS a.py b.py",
        "rm -i x.py",
        "rm --help x.py",
        "rm -rf out && mkdir out",
        "rm -rf repo && git clone url repo",
        "rm x.py 2>/dev/null; ls",
        "rm ~/x.py $HOME/y.py",
        "git rm --cached x.py",
        "git rm -n x.py",
        "git rm '*.py'",
        "git mv -n a.py b.py",
        "git restore --staged x.py",
        "git restore .",
        "git checkout release/1.x",
        "git checkout -b fix.py origin/main.py",
        f"git apply --check <<'EOF'\n{UNIFIED}EOF",
        f"git apply --cached <<'EOF'\n{UNIFIED}EOF",
        f"patch --dry-run -p1 <<'EOF'\n{UNIFIED}EOF",
        "black --check x.py",
        "ruff format --diff x.py",
        "ruff check x.py --select F; ruff format .",
        "prettier --write 'src/**/*.ts'",
        "curl -o - https://example.com; curl -o /dev/null https://example.com",
        "ssh host 'rm x.py > log'",
        "ssh host bash <<EOF\nrm x.py\nEOF",
        "docker exec box rm x.py",
        "pnpm rm left.pad; yarn install a.js b.js",
        "scripts/install a.py b.py",
        "command -v rm x.py",
        "bash -n -c 'rm x.py'",
        "find . -name x.py -exec rm {} +; ls | xargs rm",
        "! { cd lib; rm x.py; }",
        "if make; then rm x.py; fi",
        "test -f x.py && rm x.py; ls",
        "f=a.py; if test -d b; then f=b.py; fi; rm $f",
        "f=a.py; read f; rm $f",
        "test -d lib && cd lib; rm x.py",
        "(sleep 60; rm x.py) &",
    ],
)
def test_a_doubtful_or_remote_change_is_left_out(command: str) -> None:
    assert told(command) == ""


@pytest.mark.parametrize(
    ("command", "exit_code", "output", "expected"),
    [
        ("echo a >> n.txt && pytest", 1, "1 failed", "write n.txt"),
        ("pytest && rm x.py", 1, "1 failed", ""),
        ("pytest && rm x.py; ls", 0, "1 failed", ""),
        ("pytest > log", 1, "", "write log"),
        ("cp a.py b.py && cp c.py d.py", 1, "", ""),
        ("echo a > x.py", 1, "refused by the sandbox", ""),
        ("echo a > x.py; ls", 0, "zsh:1: read-only file system: x.py", ""),
        ("echo a > x.py; ls", 0, "(eval):1: permission denied: x.py", ""),
        ("echo a > d/x; echo a > x", 0, "sh: 1: cannot create d/x: Directory nonexistent", "write x"),
        ("echo a 2>/dev/null > d/x; ls", 0, "", ""),
        ("cd lib; rm x.py", 0, "zsh:cd:1: no such file or directory: lib", "delete x.py"),
        ("cd lib; rm x.py; cd lib; ls", 0, "bash: cd: lib: No such file or directory", ""),
        ("f() { echo a > d/x; }; f; ls", 0, "f:1: no such file or directory: d/x", ""),
        ("rm x.py; echo ===; rm y.py; ls", 1, "(eval):1: == not found", "delete x.py"),
        ("rm x.py *.o; ls", 0, "zsh:1: no matches found: *.o", ""),
        ("rm x.py; ls x.py", 2, "ls: cannot access 'x.py': No such file or directory", "delete x.py"),
        ("rm a b", 1, "Output: rm: a: No such file or directory", "delete b"),
        ("rm -r lib; ls", 0, "rm: cannot remove 'lib/a': Permission denied", ""),
        ("sudo rm x.py; ls", 0, "sudo: a password is required", ""),
        ("cp a.py b.py", 0, "overwrite b.py? (y/n [n]) not overwritten", ""),
        ("sed -i s/a/b/ x.py; ls", 0, 'sed: 1: "x.py": invalid command code x', ""),
        ("sed -i s/a/b/ x.py; ls", 0, "sed: couldn't open temporary file ./sedAb: Read-only file system", ""),
        ("sed -i '' s/a/b/ x.py", 2, "sed: can't read s/a/b/: No such file or directory", ""),
        ("perl -pi -e s/a/b/ x.py", 0, "Can't open x.py: No such file or directory.", ""),
        ("git rm a.py b.py; ls", 0, "fatal: pathspec 'b.py' did not match any files", ""),
        ("git mv a.py b.py; ls", 0, "fatal: not a git repository", ""),
        ("git checkout x.py", 0, "Updated 1 path from the index", "modify x.py"),
        ("git checkout x.py", 0, "Switched to branch 'x.py'", ""),
        ("curl -fo x.tgz example.com; ls", 0, "curl: (22) 404", ""),
        ("patch -p1 < fix.diff", 0, "patching file lib/x.py", "write lib/x.py"),
        ("black x.py y.py", 0, "reformatted y.py\nAll done!\n1 file left unchanged.", "modify y.py"),
        ("ruff format x.py", 0, "1 file left unchanged", ""),
        ("ruff format x.py y.py", 0, "2 files reformatted", "modify x.py, modify y.py"),
        ("biome format --write x.ts y.ts", 0, "Formatted 2 files in 9ms. Fixed 1 file.", ""),
        ("prettier -w x.ts y.ts", 0, "x.ts 9ms (unchanged)\ny.ts 4ms", "modify y.ts"),
        ("gofmt -l -w x.go y.go", 0, "y.go\n", "modify y.go"),
        ("black x.py; ls", 0, "bash: black: command not found", ""),
        ("rm x.py && make", None, "", "delete? x.py"),
        ("make && rm x.py", None, "", "delete? x.py"),
        ("make && rm x.py", None, "make: *** Error 2", ""),
        ("echo a > x.py", None, '{"output":"/bin/bash: line 1: x.py: Read-only file system\\n"}', ""),
        ("rm x.py; sleep 99; rm y.py; make", 137, "", "delete x.py"),
    ],
)
def test_the_outcome_decides(command: str, exit_code: int | None, output: str, expected: str) -> None:
    assert told(command, Outcome(exit_code, output)) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("sleep 60 && touch done", ""),
        ("touch started; sleep 60; touch done", "write started"),
        ("make 2>&1 | tee log; touch done", "write log"),
        ("bash -c 'make > log'; touch done", "write log"),
        ("gofmt -w x.go", ""),
        ("rm x.py", ""),
    ],
)
def test_an_interrupted_command_counts_up_to_its_first_slow_step(command: str, expected: str) -> None:
    assert told(command, Outcome(interrupted=True)) == expected


@pytest.mark.parametrize(
    ("command", "diff"),
    [
        ("cat > f <<'EOF'\na\n$b\nEOF", "@@ -0,0 +1,2 @@\n+a\n+$b\n"),
        ("echo a | tee -a f", "@@\n+a\n"),
        ("echo a > f; printf 'b\\n' >> f", "@@ -0,0 +1,2 @@\n+a\n+b\n"),
        ("echo a > f; echo b > f", "@@ -0,0 +1,1 @@\n+b\n"),
        ("cat > f <<EOF\n$USER\nEOF", None),
        ("echo 'a\\nb' > f", None),
        ("echo * > f", None),
        ("printf '%5d' 1 > f", None),
        ("echo a 2> f", None),
        ("echo a | sort > f", None),
        ("cat - other > f <<< a", None),
        ("echo a > f; date >> f", None),
        ("echo a > f; test -d b && echo b >> f; ls", None),
        ("for x in *; do echo a >> f; done", None),
    ],
)
def test_a_diff_is_given_only_for_literal_text(command: str, diff: str | None) -> None:
    assert [(touch.path, touch.diff) for touch in touches(command, "/p", OK)] == [("/p/f", diff)]


def test_a_unified_diff_is_split_by_file() -> None:
    found = touches(f"git apply <<'EOF'\n{UNIFIED}EOF", "/p", OK)

    assert [touch.diff for touch in found] == ["@@ -1 +1 @@\n-a\n+b\n", "@@ -0,0 +1 @@\n+c\n"]


@pytest.mark.parametrize("command", [f"apply_patch <<'EOF'\n{PATCH}EOF", f"apply_patch '{PATCH}'"])
def test_apply_patch_counts_as_a_tool(command: str) -> None:
    assert touches(f"cd lib && {command}", "/p", OK) == [
        Touch("/p/lib/n.py", "create", diff="@@ -0,0 +1,1 @@\n+x = 1\n", exact=ExactText(after="x = 1\n")),
        Touch("/p/lib/old.py", "delete"),
    ]
    assert told(command, Outcome(None, "apply_patch verification failed: no old.py")) == ""
    applied = Outcome(None, "Success. Updated the following files:\nM errors.py")
    assert told(command, applied) == "create? n.py, delete? old.py"


def test_paths_need_the_folders_that_they_are_relative_to() -> None:
    command = "touch a ~/b $HOME/c '~/d' /e"

    assert [touch.path for touch in touches(command, "/p", OK, "/h")] == [
        "/p/a",
        "/h/b",
        "/h/c",
        "/p/~/d",
        "/e",
    ]
    assert [touch.path for touch in touches(command, None, OK)] == ["/e"]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("open('a', 'w').write('x'); open('b').read(); open('c', mode='ab')", "write a, write c"),
        ("p = 'a'\nwith open(p, 'w') as f:\n    f.write('x')", "write a"),
        (
            "root = Path('lib')\n(root / 'a').write_text(s); root.joinpath('b').unlink()",
            "write lib/a, delete lib/b",
        ),
        ("for n in ['a', 'b']:\n    Path(f'{n}.md').touch()", "write a.md, write b.md"),
        ("for p, s in {'a': 1}.items():\n    open(os.path.join('lib', p), 'w')", "write lib/a"),
        ("def edit(p):\n    open(p + '.py', 'w')\nedit('a')", "write a.py"),
        ("os.rename('a', 'b'); shutil.copy('b', 'c.py'); os.remove('d')", "rename a>b, write c.py, delete d"),
        ("if bad:\n    sys.exit('no match')\nopen(sys.argv[1], 'w')", "write given"),
        ("if done:\n    sys.exit(0)\nopen('a', 'w')", ""),
        ("if changed:\n    open('a', 'w')", ""),
        ("try:\n    os.remove('a')\nexcept OSError:\n    pass", ""),
        ("def unused():\n    open('a', 'w')", ""),
        ("p = 'a'\nfor p in found:\n    pass\nopen(p, 'w')", ""),
        ("for p in ['a']:\n    if same:\n        continue\n    open(p, 'w')", ""),
        ("os.chdir('lib'); open('a', 'w')", ""),
        ("print(\"open('a', 'w')\"); 'a'.replace('a', 'b'); zipped.open('a', 'w')", ""),
    ],
)
def test_inline_python(code: str, expected: str) -> None:
    assert told(f"python3 - given <<'EOF'\n{code}\nEOF") == expected


def test_inline_python_counts_unless_it_left_a_traceback() -> None:
    command = "python -c \"Path('a').write_text('x'); open('$OUT', 'w')\" && pytest"

    [touch] = touches(command, "/p", OK)
    assert (touch.path, touch.diff, touch.exact) == ("/p/a", "@@ -0,0 +1,1 @@\n+x\n", ExactText(after="x"))
    assert told(command, Outcome(1, "1 failed")) == "write? a"
    assert told(command, Outcome(1, "Traceback (most recent call last):")) == ""


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("require('fs').writeFileSync('a.json', JSON.stringify({a: 1}))", "write a.json"),
        ("const p = 'a.js'\nlet s = read(p).replace(/[(']/g, '');\nfs.writeFileSync(p, s)", "write a.js"),
        (
            "fs.renameSync('a', 'b'); fs.unlinkSync('c'); await Bun.write('d', s)",
            "rename a>b, delete c, write d",
        ),
        ("if (changed)\n  fs.writeFileSync('a', s)", ""),
        ("function unused() {\n  fs.writeFileSync('a', s);\n}", ""),
        ("let p = 'a'; p += '.bak'; fs.writeFileSync(p, s)", ""),
        ("fs.writeFileSync('a' + n, s); fs.writeFileSync(`${d}/a`, s) // fs.unlinkSync('b')", ""),
    ],
)
def test_inline_node(code: str, expected: str) -> None:
    assert told(f"node <<'EOF'\n{code}\nEOF") == expected
