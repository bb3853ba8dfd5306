"""Finding prompt commands, and settling their names."""

import threading

import pytest

from touchlog.launch.prompts import service
from touchlog.launch.prompts.command import Command, Expansion, Loader
from touchlog.launch.prompts.service import gather


@pytest.fixture
def define(home):
    return lambda path, text: home.write(f"{path}.toml", f'prompt = "{text}"')


def expansions(home):
    names = [row["name"] for row in home.json("prompt") if row["source"] != "built-in"]
    return {name: home.cli("prompt", name).stdout.strip() for name in names}


def test_built_ins_are_listed_without_any_set_up(home):
    assert [row["name"] for row in home.json("prompt")] == ["handoff", "review", "why"]
    assert "/handoff SESSION [NOTE]" in home.cli("prompt").stdout


def test_the_later_source_wins(home, project, define, monkeypatch):
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    for folder in (".gemini", ".config/touchlog", "my shop/.gemini", "my shop/.touchlog"):
        define(f"{folder}/commands/review", folder)
        assert home.cli("prompt", "/review").stdout == f"{folder}\n"


def test_names_follow_paths(home, project, define):
    define("my shop/.touchlog/commands/git/commit", "nested")
    define("my shop/.touchlog/commands/a:b c", "odd")
    home.write("my shop/.touchlog/commands/notes.md", "no command")
    (project / ".touchlog/commands/git/loop").symlink_to("..")
    assert expansions(home) == {"git:commit": "nested", "a_b_c": "odd"}


def test_an_extensions_command_gives_way_in_a_clash(home, project, define):
    define(".config/touchlog/commands/deploy", "mine")
    define(".config/touchlog/commands/cloud.deploy", "mine too")
    define(".gemini/extensions/cloud/commands/deploy", "cloud")
    define(".gemini/extensions/cloud/commands/logs", "old cloud")
    define("my shop/.touchlog/extensions/cloud/commands/logs", "new cloud")
    define("my shop/.touchlog/extensions/zoo/commands/logs", "zoo")
    define("my shop/.touchlog/extensions/zoo/commands/why", "zoo why")
    assert expansions(home) == {
        "deploy": "mine",
        "cloud.deploy": "mine too",
        "cloud.deploy1": "cloud",
        "logs": "new cloud",
        "zoo.logs": "zoo",
        "zoo.why": "zoo why",
    }


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('prompt = "open', "not valid TOML"),
        ('prompt = "x"'.encode("utf-16"), "it is not saved as UTF-8"),
        ('description = "no prompt"', "it needs a `prompt"),
        ('prompt = "x"\ndescription = 3', "`description` must be a string"),
    ],
)
def test_a_broken_file_is_reported_and_what_it_overrides_is_not_sent(home, define, content, complaint):
    define(".config/touchlog/commands/fine", "fine")
    path = home.write(".config/touchlog/commands/review.toml", content)
    listed = home.cli("prompt")
    assert f"{path}: {complaint}" in listed.stderr
    assert [line.split()[0] for line in listed.stdout.splitlines()[1:]] == ["/fine", "/handoff", "/why"]
    used = home.cli("prompt", "review")
    assert (used.returncode, used.stdout) == (1, "")
    assert complaint in used.stderr


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_a_command_is_read_as_an_editor_saves_it(home, line_end):
    home.write(".gemini/commands/x.TOML", '\ufeffprompt = """\nOne\nTwo"""\n'.replace("\n", line_end))
    assert home.cli("prompt", "x").stdout == "One\nTwo\n"


def test_a_description_cannot_control_the_terminal(home):
    home.write(".gemini/commands/x.toml", 'prompt = "p"\ndescription = "a\\u001b]0;title\\u0007b"')
    assert "a\ufffd]0;title\ufffdb" in home.cli("prompt").stdout


def test_launch_sends_the_expansion(programs, define):
    programs.install("copilot")
    define(".gemini/commands/git/fix", "Fix {{args}}.")
    sent = ["copilot", "--prompt=Fix the --force  flag."]
    assert programs.run_printed("launch", "--once", "/git:fix the --force  flag")[1] == sent
    assert programs.run_printed("launch", "/git:fix", "the", "--force", " flag", "--once")[1] == sent


def command(name):
    return Command(name, "", "test", lambda _: Expansion(name))


def test_loaders_run_at_once_and_keep_their_order():
    second_ran = threading.Event()

    def first():
        second_ran.wait()
        return [command("first")]

    def second():
        second_ran.set()
        return [command("second")]

    loaded = gather([Loader("a", first), Loader("b", second)], pytest.fail)
    assert [each.name for each in loaded] == ["first", "second"]


def test_a_loader_that_fails_is_reported_and_the_others_load():
    warnings = []
    loaded = gather(
        [Loader("broken", lambda: 1 / 0), Loader("fine", lambda: [command("a")])], warnings.append
    )
    assert [each.name for each in loaded] == ["a"]
    assert warnings == ["The commands of broken are left out: ZeroDivisionError: division by zero"]


def test_a_loader_that_hangs_is_given_up_on(monkeypatch):
    monkeypatch.setattr(service, "LOAD_SECONDS", 0.01)
    warnings, release = [], threading.Event()
    assert gather([Loader("stuck", release.wait)], warnings.append) == []
    release.set()
    assert warnings == ["The commands of stuck are left out: no answer in 0.01 seconds"]


def test_a_linked_extensions_commands_are_where_its_link_points(home, project, define):
    define("src/cloud/commands/deploy", "linked")
    link = {"type": "link", "source": str(home.path / "src/cloud")}
    home.write(".gemini/extensions/cloud/.gemini-extension-install.json", link)
    home.write(".gemini/extensions/broken/.gemini-extension-install.json", "{")
    assert expansions(home) == {"deploy": "linked"}
