import msgspec
import pytest

from tests.support.transcripts import Claude, Codex
from touchlog.settings.config import Config, LogSettings, load_config
from touchlog_adapters import ConfigError

GOOD = "# mine\nstore_text: no\nexclude:\n  - /work/größe\n"


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.encode(),
        GOOD.encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        GOOD.replace("\n", "\r\n").encode(),
        f"# note:\xa0mine\n{GOOD}".encode(),
        GOOD.replace("no", '"false"').encode(),
        f"---\n{GOOD}\n\nlog:\n".encode(),
        "store_text: False\nexclude: /work/größe/".encode(),
    ],
)
def test_a_config_as_people_save_it(home, saved):
    home.configure(saved)
    assert load_config() == Config(store_text=False, exclude=["/work/größe"])


@pytest.mark.parametrize(
    ("written", "value"), [("named", "named"), ("Named", "named"), ("yes", True), ('"False"', False)]
)
def test_a_setting_that_is_a_switch_or_a_word(home, written, value):
    home.configure(f"observe: {written}")
    assert load_config().observe == value


def test_every_default_may_be_written_out(home):
    home.configure(msgspec.to_builtins(Config()))
    assert load_config() == Config()


def test_a_choice_may_be_written_in_capitals(home):
    home.configure("log: {level: INFO, format: Json}")
    assert load_config().log == LogSettings(level="info", format="json")


def test_an_error_has_its_cause_and_its_remedy_apart(home):
    path = home.configure("log:\n  level: warn\n")
    with pytest.raises(ConfigError) as raised:
        load_config()
    assert raised.value.cause == f"{path}:2: wrong value for 'level': 'warn'"
    assert raised.value.remedy == "did you mean 'warning'?"


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "\ufeff\n"])
def test_an_empty_config_gives_the_defaults(home, text):
    home.configure(text)
    assert load_config() == Config()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nexclued: []\n", ":2: unknown key 'exclued'; did you mean 'exclude'?"),
        ("log:\n  level: loud\n", ":2: wrong value for 'level'"),
        ("retention_days: 2026-13-45\n", ":1: wrong value for 'retention_days'"),
        ("retention_days: 2026-01-02\n", ":1: wrong value for 'retention_days'"),
        ("observe: !!int x\n", ":1: wrong value for 'observe'"),
        ("observe: ture\n", ":1: wrong value for 'observe': 'ture'; did you mean 'true'?"),
        ("retention_days: 0\n", ":1: wrong value for 'retention_days'"),
        ("agents:\n  codex: {}\n  claude: {}\n", ":3: unknown agent 'claude'; did you mean 'claude-code'?"),
        ("agents:\n  codex: false\n", ":2: 'codex' must hold `key: value` lines"),
        ("exclude:\n  - /a\n  - relative\n", ":3: 'relative' is not an absolute path"),
        ("observe: true\nobserve: false\n", ":2: 'observe' is set twice"),
        ("log:\n\tlevel: info\n", ":2: not valid YAML: the line begins with a tab; indent with spaces"),
        ("```yaml\nobserve: true\n```\n", ":1: not valid YAML: the line is a Markdown fence"),
        ("- a\n", ":1: the file must hold"),
        ("exclude:\n\xa0\xa0- /a\n", ":2: the line has a no-break space"),
        ("\ncli: \xa0codex\n", ":2: the line has a no-break space"),
        ("observe: true\n\x1a", ":2: not valid UTF-8 text (control characters"),
        ("observe: true\n".encode("utf-16-le"), ":1: not valid UTF-8 text"),
        (b"\n# gr\xf6\xdfe\n", ":2: not valid UTF-8"),
    ],
)
def test_a_wrong_config_is_named_with_its_file_and_line(home, text, message):
    path = home.configure(text)
    done = home.cli("scan")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert done.stderr.startswith(f"touchlog: {path}{message}")


def test_folders_can_be_added_and_agents_switched_off(home):
    home.write("synced/s.jsonl", Claude(home).prompt("Added").records)
    Codex(home).prompt("Off").save()
    home.configure("agents:\n  claude-code:\n    folders: [~/synced]\n  codex:\n    enabled: false\n")
    home.scan()
    assert home.texts("prompt") == ["Added"]


def test_one_folder_for_two_formats_is_refused(home):
    home.configure("agents: {codex: {folders: [/sync]}, gemini: {folders: [/sync]}}")
    assert "a folder of both codex and gemini" in home.cli("scan").stderr
