"""A change on the disk is a session's only if more than time ties it to one of its calls."""

import json
from datetime import timedelta
from functools import partial

import pytest

from tests.journal.conftest import TEXT
from touchlog.journal.crediting import credit
from touchlog.trees import work_tree_at

MINE = "def mine():\n    return 'typed by hand'\n"


def authors(desk, name):
    desk.scan()
    return {line["text"].strip(): line["agent_session_id"] for line in desk.home.json("blame", name)}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("cp ~/spec out.txt", "out.txt"),
        ("cp -r ~/folder vendor", "vendor/spec"),
        ("tar xf ~/spec.tar", "spec"),
        ("awk '{print $1}' ~/spec > out.txt", "out.txt"),
        ("cat a.py ~/spec > draft && mv draft a.py", "a.py"),
        ("cat a.py ~/spec > ~/draft && mv ~/draft a.py", "a.py"),
        ("cat ~/spec > draft && mv draft out.txt", "out.txt"),
        ("echo generated_word > draft && mv draft out.txt", "out.txt"),
        ("patch -s -p1 < ~/spec.patch", "a.py"),
        ("git apply ~/spec.patch", "a.py"),
        ("sed -i -E 's/item\\.part[1]$/generated_word/' *.py && git checkout -q b.py", "a.py"),
        ("python3 ~/says.py", "said.txt"),
        ("python3 ~/silent.py", "named.txt"),
        ("sh ~/script.sh out.txt", "out.txt"),
        ("./tools/generate.sh", "out.txt"),
        ("node tools/generate.js", "out.txt"),
        ("generate --output=out.txt", "out.txt"),
        ("make -s out.rev", "out.rev"),
        ("make -s -f Makefile docs", "docs.txt"),
        ("npm run generate", "out.txt"),
        ("npm install left-pad", "package.json"),
        ("npm install left-pad", "package-lock.json"),
        ("uv lock", "uv.lock"),
        ("cargo new --lib tool", "tool/src/lib.rs"),
    ],
)
def test_what_a_command_wrote_is_blamed_staged_and_undone(desk, program, home, command, name):
    for path in ("spec", "folder/spec"):
        home.write(path, "generated_word\n")
    home.write(
        "spec.patch",
        "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,3 @@\n def f0(item):\n+generated_word\n     return item.part0\n",
    )
    read = "open(__import__('os').path.expanduser('~/spec')).read()"
    home.write("says.py", f"name = 'txt.dias'[::-1]\nopen(name, 'w').write({read})\nprint('Wrote', name)\n")
    home.write("silent.py", f"text = {read}\nwith open('named.txt', 'w') as file:\n    file.write(text)\n")
    home.write("script.sh", 'rev ~/spec | rev > "$1"\n')
    program(
        "npm",
        "[ $1 = run ] && rev ~/spec | rev > out.txt || cat ~/spec | tee -a package-lock.json >> package.json",
    )
    program("uv", "cat ~/spec > uv.lock")
    program("cargo", "mkdir -p $3/src; cat ~/spec > $3/src/lib.rs")
    program("node", "cat ~/spec > out.txt"), program("generate", "cat ~/spec > out.txt")
    desk.write(
        "tools/generate.js", "const OUT = join(__dirname, '..', 'out.txt');\nawait writeFile(OUT, text());\n"
    )
    desk.write("tools/generate.sh", '#!/bin/sh\ncd "$(dirname "$0")/.."\nrev ~/spec | rev > out.txt\n')
    (desk.path / "tools/generate.sh").chmod(0o755)
    makefile = "OUT = docs.txt\ndocs: $(OUT)\n$(OUT):\n\t@rev $(HOME)/spec | rev > $@\n"
    makefile += "%.rev:\n\t@sh -c 'cat ~/spec > $$0' $@\n"
    scripts = json.dumps({"scripts": {"generate": "rev ~/spec | rev > out.txt"}}) + "\n"
    desk.begin(**{"a.py": TEXT, "b.py": TEXT, "Makefile": makefile, "package.json": scripts})
    desk.bash("tar cf ~/spec.tar -C ~ spec")
    before = desk.watch().files()
    desk.agent("one").run(command)
    after = desk.files()
    assert {who for line, who in authors(desk, name).items() if "generated_word" in line} == {"one"}
    assert desk.home.json("who", name)[0]["added"] == 1
    assert "+" in desk.do("diff", "one").stdout and "generated_word" in desk.do("diff", "one").stdout
    desk.do("stage", "one")
    assert desk.git("diff", "--stat") == desk.git("ls-files", "--others") == ""
    desk.do("undo", "one", "--yes")
    assert (desk.files(), desk.git("status", "--porcelain")) == (before, "")
    desk.do("redo", "one", "--yes")
    assert desk.files() == after


@pytest.mark.parametrize(
    "command",
    [
        "ls *.py | sed 's/^/PASS /'; python3 -c pass",
        "ruff check --fix a.py",
        "ruff format .",
        "sed -i -E 's/no(thing)/x\\1/' a.py",
        "sed -i 's/nothing/matches/' *.py",
        "touch a.py",
        "npm test",
        "echo 'a.py was not updated'; python3 -c pass",
        "git add a.py",
        "printf 'E501 Too long\\n --> a.py:3:1\\n'; npm test",
        "echo 'a.py:4: def write(created)'; npm test",
        "echo ' create mode 100644 a.py'; npm test",
        "echo 'Generated b.md from a.py'; npm test",
    ],
)
def test_what_a_person_saves_during_a_command_is_not_the_sessions(shop, program, command):
    program("ruff", "true"), program("npm", "true")
    shop.agent("one").run(command, meanwhile=lambda: shop.write("a.py", TEXT + MINE))
    assert set(authors(shop, "a.py").values()) == {None}
    assert f"changed while {shop.home.json('sessions')[0]['id'][:8]}:1 ran" in shop.do("dirty").stdout
    assert "Left out a.py: it changed while a command" in shop.do("undo", "one", "--yes").stderr
    assert shop.read("a.py").decode() == TEXT + MINE


def test_of_two_changes_in_one_call_the_command_must_tell_its_own(shop, home):
    home.write("spec", "generated_word = 1\n")
    agent = shop.agent("one")
    agent.run("rev ~/spec | rev >> a.py", meanwhile=lambda: shop.write("a.py", TEXT + MINE))
    agent.run("sed -i -E 's/part[2]/renamed/' b.py", meanwhile=lambda: shop.write("b.py", TEXT + MINE))
    assert set(authors(shop, "a.py").values()) == {None}
    assert {line for line, who in authors(shop, "b.py").items() if who} == {"return item.renamed"}


def test_a_formatter_owns_only_what_it_did_to_committed_lines_and_only_for_acts(shop, program):
    program("black", "sed -i 's/(item)/( item )/; s/(x)/( x )/; s/(y)/( y )/' a.py")
    shop.agent("one").edit("a.py", "def f2(", "def new(x):\n    return x\n\ndef f2(")
    shop.save("a.py", shop.read("a.py").decode() + "def mine(y):\n    pass\n")
    shop.agent("two").run("black .")
    formatted = shop.read("a.py").decode()
    assert {line: who for line, who in authors(shop, "a.py").items() if who and line} == {
        "def new( x ):": "one",
        "return x": "one",
    }
    shop.do("stage", "two")
    assert shop.staged("a.py").decode() == TEXT.replace("(item)", "( item )")
    shop.git("reset", "-q")
    shop.do("stage", "one")
    assert shop.staged("a.py").decode() == TEXT.replace("def f2(", "def new( x ):\n    return x\n\ndef f2(")
    shop.git("reset", "-q")
    shop.do("undo", "two", "--yes")
    assert shop.read("a.py").decode() == formatted.replace("( item )", "(item)")


@pytest.mark.parametrize(
    "command", ["black .", "ruff check --fix ."], ids=["blank lines", "an unused import and blank lines"]
)
def test_all_that_a_formatter_did_is_staged_and_undone_each_time_it_runs(desk, program, command):
    program("black", "sed -i 's/( x )/(x)/; s/^def/\\n\\ndef/' a.py")
    program("ruff", "black; sed -i /^import.os/d a.py; echo Fixed 2 errors.")
    desk.begin(**{"a.py": "import os\nimport sys\ndef f( x ):\n    return sys.argv\n"})
    before = desk.watch().files()
    desk.agent("one").run(command)
    desk.sh("git checkout -q .")
    desk.agent("two").run(command)
    assert set(authors(desk, "a.py").values()) == {None}
    assert "Left out" not in desk.do("stage", "two").stderr
    assert desk.git("diff", "--stat") == ""
    desk.do("undo", "two", "--yes")
    assert desk.files() == before


def test_a_package_manager_owns_the_manifest_that_it_was_run_for_and_no_other(shop, program):
    program("npm", 'echo "\\"$2\\": \\"^1.0.0\\"" >> package.json')
    shop.agent("one").run("npm add left", meanwhile=lambda: shop.write("sub/package.json", '"mine": 1\n'))
    shop.agent("two").run("npm add right", meanwhile=lambda: shop.bash("sed -i '1i typed' package.json"))
    assert list(authors(shop, "package.json").values()) == [None, None, "one", "two"]
    assert set(authors(shop, "sub/package.json").values()) == {None}


def test_what_a_person_saved_just_before_a_reset_is_not_taken_for_the_reset(shop):
    shop.agent("one").run("git reset -q --hard", meanwhile=lambda: shop.write("a.py", TEXT + MINE))
    shop.do("undo", "one", "--yes")
    assert shop.read("a.py").decode() == TEXT + MINE


def test_a_calls_versions_are_settled_together(shop):
    shop.save("a.py", MINE)
    shop.agent("one").run("git reset -q --hard")
    shop.home.scan()
    (ended_at,) = shop.home.sql("SELECT max(ended_at) FROM record")
    settle = partial(credit, shop.keeper._db, work_tree_at(str(shop.path)), policy=shop.policy)
    assert settle(ended_at - 1).lost == []
    assert [version.name for version in settle(ended_at).lost] == ["a.py"]


def test_a_file_that_is_read_half_written_is_one_change(shop, home):
    def begin():
        shop.write("out.txt", "generated_word = 1\nsecond_w")

    home.write("spec", "generated_word = 1\nsecond_word = 2\n")
    shop.agent("one").run("rev ~/spec | rev > out.txt", meanwhile=begin)
    assert set(authors(shop, "out.txt").values()) == {"one"}
    assert shop.home.sql("SELECT count(*) FROM version_text") == [1]


def test_a_bracket_that_a_formatter_puts_on_the_first_line_stays_with_its_author(shop, program):
    program("prettier", """printf '{\\n  "a": 1,\\n  "b": 2\\n}\\n' > c.json""")
    shop.agent("one").create("c.json", '{"a":1,"b":2}\n').run("prettier --write .")
    shop.do("stage", "one")
    assert shop.staged("c.json") == shop.read("c.json")


def test_a_fixers_change_within_a_line_is_a_rewrite(shop, program):
    program("eslint", "sed -i 's/var /const /' c.js")
    shop.agent("one").create("c.js", "var total = price * count;\n")
    shop.agent("two").run("eslint --fix .")
    assert authors(shop, "c.js") == {"const total = price * count;": "one"}


def test_a_change_outside_every_call_says_that_no_agent_was_at_work(shop):
    shop.agent("one").run("true")
    shop.save("a.py", TEXT + MINE)
    assert "no agent was at work" in shop.do("dirty").stdout


def test_undoing_a_reset_brings_everyones_work_back(shop):
    shop.agent("one").edit("a.py", "part1", "first").create("new.py", "fresh = 1\n")
    shop.save("b.py", TEXT + MINE)
    shop.save("picture", b"\0\xff")
    before, owners = shop.files(), shop.owners()
    shop.agent("two").run("git reset -q --hard && git clean -qfd")
    shop.scan()
    assert sorted(version.name for version in shop.credited.lost) == ["a.py", "b.py", "new.py", "picture"]
    shop.do("undo", "two", "--yes")
    assert (shop.files(), shop.owners()) == (before, owners)


@pytest.mark.parametrize("is_popped", [True, False])
def test_a_stash_is_a_change_until_it_is_popped(shop, is_popped):
    shop.agent("one").edit("a.py", "part1", "first")
    before, owners = shop.files(), shop.owners()
    agent = shop.agent("two").run("git stash -q")
    if is_popped:
        agent.run("git stash pop -q")
    shop.do("undo", "two", "--yes")
    assert (shop.files(), shop.owners(), shop.credited.lost) == (before, owners, [])


def test_lines_keep_their_owner_through_a_change_of_branch_and_a_rebase(shop):
    shop.sh("git checkout -qb topic")
    shop.agent("one").edit("a.py", "part1", "first")
    shop.sh("git commit -qam first && git checkout -q main")
    shop.save("a.py", TEXT + MINE)
    assert set(authors(shop, "a.py").values()) == {None}
    shop.sh("git commit -qam mine && git rebase -q main topic")
    assert {line for line, who in authors(shop, "a.py").items() if who} == {"return item.first"}


def test_a_claim_settles_a_change_without_an_owner_and_can_be_taken_away(shop, program):
    program("generate", "echo unexplained = 1 > out.txt")
    shop.agent("one").run("generate")
    assert "touchlog claim" in shop.do("stage", "one").stderr
    assert "+unexplained" in shop.do("claim", "one:1", "out.txt", "--yes").stdout
    shop.save("out.txt", "unexplained = 1\n" + MINE)
    assert list(authors(shop, "out.txt").values()) == ["one", None, None]
    shop.do("stage", "one")
    assert shop.staged("out.txt") == b"unexplained = 1\n"
    shop.do("claim", "--none", "one", "out.txt", "--yes")
    assert set(authors(shop, "out.txt").values()) == {None}


def test_a_claim_settles_an_overwrite_that_the_journal_did_not_see(desk):
    desk.begin(**{"a.py": TEXT})
    desk.agent("one").run("echo new = 1 > b.py")
    assert "touchlog claim" in desk.refused("undo", "one", "--yes")
    desk.do("claim", "one", "b.py", "--yes")
    desk.do("undo", "one", "--yes")
    assert desk.read("b.py") is None


def test_a_generator_owns_the_files_that_bear_its_mark(shop, program):
    program("go", "printf '// Code generated by stringer; DO NOT EDIT.\\npackage shop\\n' > kind_string.go")
    shop.agent("one").run("go generate ./...", meanwhile=lambda: shop.write("mine.go", "package shop\n"))
    assert shop.owners() == {"kind_string.go": [("one", 1, 2, 0)], "mine.go": [(None, None, 1, 0)]}


def test_a_deletion_right_after_an_edit_is_the_commands(shop):
    agent = shop.agent("one").edit("a.py", "part1", "first")
    shop.clock -= timedelta(seconds=1.6)
    agent.run("sed -i -E '/par?t[4]/d' a.py")
    assert shop.owners() == {"a.py": [("one", 1, 1, 2)]}


def test_a_checkout_of_a_file_shows_what_it_threw_away(shop):
    shop.save("a.py", TEXT + MINE)
    shop.agent("one").run("git checkout -- a.py")
    assert "modify a.py -2" in (shown := shop.do("diff", "one").stdout) and "-def mine" in shown
    shop.do("undo", "one", "--yes")
    assert shop.read("a.py").decode() == TEXT + MINE


@pytest.mark.parametrize(("mine", "lost"), [("", []), ("fee = 2\n", ["a.py"])])
def test_a_write_that_drops_a_persons_line_has_destroyed_work(shop, mine, lost):
    agent = shop.agent("one").edit("a.py", "part1", "first")
    shop.save("a.py", shop.read("a.py").decode() + mine)
    agent.overwrite("a.py", TEXT.replace("part1", "second"))
    shop.scan()
    assert [version.name for version in shop.credited.lost] == lost


def test_redo_formats_again_what_was_committed_as_formatted(shop, program):
    program("black", "sed -i 's/(item)/( item )/' a.py")
    shop.agent("one").run("black .")
    shop.sh("git commit -qam Format")
    before = shop.files()
    shop.do("undo", "one", "--yes")
    shop.do("redo", "one", "--yes")
    assert shop.files() == before
