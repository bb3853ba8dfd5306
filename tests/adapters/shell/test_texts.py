"""Run real editors on a file, and compare its bytes with what the reported edits give."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from touchlog_adapters.applying import applied
from touchlog_adapters.events import Edit
from touchlog_adapters.shell import Outcome, touches

TEXT = "one one\n\ta.b(c) one\naxb [x] a+b /p|q\ntwo\n"


def python(code):
    return f"python3 - <<'EOF'\n{code}\nEOF"


def node(code):
    return f"node - <<'EOF'\nconst fs = require('fs');\n{code}\nEOF"


READ, WRITE = "s = open('f.txt').read()\n", "\nopen('f.txt', 'w').write(s)"
NODE_READ = "const p = 'f.txt'\nlet s = fs.readFileSync(p, 'utf8')\n"

EXACT = [
    "sed -i s/one/1/ f.txt",
    "sed -i 's/one/1/g; s/1 1/2/;s/absent/x/' f.txt",
    r"sed -i -e 's|a\.b(c)|<&> \&|' --expression='s/\[x\] a+b \/p/y/' f.txt",
    r"sed -Ei 's#a\.b\(c\)#x\ny#g' f.txt",
    r"sed -i 's/\ta/  a/' f.txt && sed -i s/two/2/ f.txt",
    'old=two; sed -i "s/$old/it\'s/" f.txt',
    "perl -pi -e 's/one/1 & 2/' f.txt",
    r"perl -i -pe 's/two\n//g' f.txt",
    r"perl -0pi -e 's/one\n\ta\.b\(/\$x\@y/; s/one/1/' f.txt",
    "printf 'no newline' >> f.txt; printf ' at all' >> f.txt",
    "printf a > f.txt; echo b | tee -a f.txt",
    "git apply <<'EOF'\n--- a/f.txt\n+++ b/f.txt\n@@ -7,2 +7,2 @@\n axb [x] a+b /p|q\n-two\n+2\nEOF",
    python(READ + "s = s.replace('one', '1', 1).replace('absent', '')\ns += 'end'" + WRITE),
    python(READ + "assert s.count('two') == 1\ns = s.replace('two', '2')" + WRITE),
    python(READ + "for a, b in [('one', '1'), ('two', '2')]:\n assert a in s\n s = s.replace(a, b)" + WRITE),
    python(READ + "if 'two' in s:\n open('f.txt', 'w').write(s.replace('two', '2'))\n print('done')"),
    python(
        "from pathlib import Path\ndef swap(s, a, b, n=1):\n"
        " if s.count(a) != n:\n  raise SystemExit(f'no {a}')\n"
        " return s.replace(a, b)\np = Path('f.txt')\np.write_text(swap(p.read_text(), 'two', '2'))"
    ),
    python(READ + "for a in ['two', 'absent']:\n if a in s: s = s.replace(a, '2')\n else: print(a)" + WRITE),
    python("with open('f.txt', 'a', encoding='utf-8') as f:\n f.write('x')\n f.write('é\\n')"),
    node(NODE_READ + r"s = s.replace('one', `1\n`).replace(/a\.b/g, 'x' + 'y'); fs.writeFileSync(p, s)"),
    node(NODE_READ + "fs.writeFileSync(p, s.replaceAll('one', '1') + 'end', 'utf8')"),
    node("fs.appendFileSync('f.txt', 'it\\'s\\n')"),
]
ROUGH = [
    "sed -i s/a.b/z/ f.txt",
    python(READ + "s = s[: s.index('two')] + 'new' + s[-1:]" + WRITE),
    python("import re\n" + READ + "s = re.sub('t.o', '2', s.replace('one', '1'))" + WRITE),
    "sed -i 2s/one/1/ f.txt",
    "sed -i 's/^one/1/' f.txt",
    r"sed -i 's/one/1\n1/g; s/1/2/' f.txt",
    "sed -i '/two/a three' f.txt",
    r"perl -pi -e 's/\bone\b/1/g' f.txt",
]
UNTOLD = [
    "sed -i 's/o*ne/1/' f.txt",
    r"sed -i 's/\(one\)/\1\1/' f.txt",
    "sed -i s/ONE/1/I f.txt",
    "sed -i s/one/1/2 f.txt",
    "sed -ni s/one/1/p f.txt",
    "sed -i 's/one/1/; /two/d' f.txt",
    'sed -i "s/one/$RANDOM/" f.txt',
    "echo x > f.txt; test -f absent || echo y >> f.txt; true",
    "perl -pi -e 's/one/$x/' f.txt",
    "perl -pi -e 's/one/1/ if /a/' f.txt",
    python(READ + "s = s.replace('one', '1', 2)" + WRITE),
    python(READ + "s = s.replace('one', '1').upper()" + WRITE),
    python(READ + "s = s.replace('one', '1')\nif len(s) > 1:\n s = s[1:]" + WRITE),
    python(READ + "open('f.txt', 'w').write('x')\ns = s.replace('one', '1')" + WRITE),
    python("open('f.txt', 'w').write(open('f.txt').read().replace('one', '1'))"),
    python("import json\nwith open('f.txt', 'w') as f:\n f.write('x')\n json.dump(1, f)"),
    python("with open('f.txt', 'w') as f:\n for x in ['a', 'b']:\n  if x == 'a': continue\n  f.write(x)"),
    python("open('f.txt', 'w').write('x')\nif len('a'): open('f.txt', 'a').write('y')"),
    python("open('f.txt', 'w', encoding='utf-16').write('x')"),
    node(NODE_READ + "fs.writeFileSync(p, s.replace('one', '$&$&'))"),
    node(NODE_READ + "s = s.replace('one', '1')\nif (s) s = s.trim();\nfs.writeFileSync(p, s)"),
    node("fs.writeFileSync('f.txt', `${1}`)"),
]


def run(script, folder, text=TEXT):
    """Return the last touch, and the file as the script left it."""
    program = script.split()[0]
    if program in ("node", "perl", "git") and not shutil.which(program):
        pytest.skip(f"needs {program}")
    (folder / "f.txt").write_bytes(text.encode())
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    environment = {"PATH": path, "HOME": str(folder), "LC_ALL": "C.UTF-8"}
    done = subprocess.run(["bash", "-c", script], cwd=folder, env=environment, capture_output=True, text=True)
    found = touches(script, str(folder), Outcome(done.returncode, done.stdout + done.stderr))
    return found[-1] if found else None, (folder / "f.txt").read_bytes().decode(errors="replace")


def result_of(touch, text):
    return applied(text, touch.exact.edits) if touch.exact.after is None else touch.exact.after


needs_gnu_sed = pytest.mark.skipif(sys.platform != "linux", reason="needs GNU sed")


@needs_gnu_sed
@pytest.mark.parametrize("script", EXACT)
def test_exact_text_gives_the_bytes_on_disk(script, tmp_path):
    touch, after = run(script, tmp_path)

    assert after != TEXT
    assert result_of(touch, TEXT) == after
    assert all(
        line[1:] in after
        for line in touch.diff.split("\n")[-2:]
        if line[:1] == "+" and "absent" not in script
    )


@needs_gnu_sed
@pytest.mark.parametrize("script", ROUGH + UNTOLD)
def test_what_the_command_does_not_determine_is_not_exact(script, tmp_path):
    touch, _ = run(script, tmp_path)

    assert touch.exact is None
    assert (touch.diff is not None) == (script in ROUGH)


def test_python_changes_line_endings_as_it_reads(tmp_path):
    touch, after = run(python(READ + "s = s.replace('a', 'b')" + WRITE), tmp_path, "a\r\nc\r\n")

    assert result_of(touch, "a\r\nc\r\n") == after == "b\nc\n"
    assert (touch.op, touch.diff) == ("modify", "@@ excerpt @@\n-a\n+b\n")


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ("pass", Edit("a", "b", "everywhere", if_present=True)),
        ("assert 'a' in s", Edit("a", "b", "everywhere")),
        ("if 'a' not in s: raise ValueError('a')", Edit("a", "b", "everywhere")),
        ("assert s.count('a') == 1, 'a'", Edit("a", "b", "once")),
    ],
)
def test_a_check_says_how_often_the_old_text_stood(check, expected):
    [touch] = touches(python(f"{READ}{check}\ns = s.replace('a', 'b'){WRITE}"), "/p", Outcome(0))

    assert touch.exact.edits[-1] == expected


PIECES = st.sampled_from([*"aab.*+?(){}|^$&[] @", *(f"\\{sign}" for sign in ".*+(){|^$&[/\\nt")])
PARTS = st.lists(PIECES, min_size=1, max_size=3).map("".join)
COMMANDS = st.builds("s/{}/{}/{}".format, PARTS, PARTS, st.sampled_from(["", "g"]))


@needs_gnu_sed
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(["sed -i", "sed -Ei", "perl -pi -e", "perl -0pi -e"]),
    st.lists(COMMANDS, min_size=1, max_size=2),
)
def test_no_substitution_is_exact_and_wrong(tmp_path_factory, editor, commands):
    text = "aab a.b*+? (a){ b} a|b\n^a$ & [a] /\\ @\n\ta\nba\n"
    script = f"{editor} {shlex.quote('; '.join(commands))} f.txt"
    if touches(script, "/p", Outcome(0))[0].exact:
        touch, after = run(script, tmp_path_factory.mktemp("edit"), text)

        assert (result_of(touch, text) if touch else text) == after
