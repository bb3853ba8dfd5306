import json
import re

import pytest
from markdown_it import MarkdownIt

from tests.support.transcripts import Claude
from touchlog.web.masking import mask_text, masked

NOISE = "a1B2" * 10
EDGE = "-----{} RSA PRIVATE " + "KEY-----"
SHAPES = [
    prefix + NOISE for prefix in ("ghp_", "github_pat_", "sk-ant-", "sk_live_", "xoxb-", "AIza", "npm_")
]
SHAPES += ["AKIA" + NOISE.upper()[:16], ".".join(["eyJ" + NOISE] * 3)]
SETTINGS = ["DB_PASSWORD={}", 'api_key = "{}"', '{{"clientSecret": "{}"}}', "token: {}", "--password {} -v"]
SETTINGS += ["postgres://app:{}@db.invalid/shop", "Authorization: Basic {}", "/v1?access_token={}&page=2"]


@pytest.mark.parametrize("frame", ["{}", "use {} here", "@@\n-{}\n", 'line\\n{}"'])
def test_keys_are_masked_by_their_shape(frame):
    assert {mask_text(frame.format(secret)) for secret in SHAPES} == {frame.format("[masked]")}


def test_values_are_masked_by_their_name():
    assert [mask_text(form.format(NOISE[:12])) for form in SETTINGS] == [
        f.format("[masked]") for f in SETTINGS
    ]


def test_ordinary_code_is_left_alone():
    code = """token = next_token(); password: str; max_tokens = 100000000; secret = sha256hex(data)
    API_KEY=$FROM_VAULT https://shop.invalid:8080/a@b task-list-of-things-to-do-2026 if token == "literal" """
    assert mask_text(code + "f3a9" * 10) == code + "f3a9" * 10


def test_a_private_key_is_masked_even_in_a_diff_or_cut_in_half():
    begin, end = EDGE.format("BEGIN"), EDGE.format("END")
    for form in (f"+{begin}\n+X\n+X\n+{end}\n", f"{begin}\nX\n…", f"…\nX\n{end}", f"{begin}\\nX\\n{end}"):
        assert mask_text(form.replace("X", NOISE)) == form.replace("X", "[masked]")


def test_a_calls_input_stays_json():
    call = {"input": json.dumps({"password": "tea time", "script": f'KEY="{SHAPES[0]}"\n', "tries": 3})}
    assert json.loads(masked(call)["input"]) == {
        "password": "[masked]",
        "script": 'KEY="[masked]"\n',
        "tries": 3,
    }


@pytest.mark.parametrize("form", ["json", "markdown", "html"])
def test_exports_mask_unless_told_not_to(home, form):
    key = SHAPES[0]
    session = Claude(home).prompt(f"Use {key}").write(".env", f"{key}\n").bash(f"echo {key}", key)
    session.reply(f"\x1b]0;x\x07\x9b\u202e `{key}`").save()
    home.scan()
    safe, whole = (home.cli("export", "claude-1", "--format", form, *more) for more in ([], ["--no-mask"]))
    assert (safe.returncode, safe.stderr) == (0, "")
    assert NOISE[:8] not in safe.stdout and "masked" in safe.stdout
    assert whole.stdout.count(NOISE) >= 5
    assert not re.search("[\x1b\x07\x9b\u202e]", safe.stdout + whole.stdout)


def test_json_is_what_the_api_gives(home, shop, site):
    exported = home.cli("export", "codex-1", "--format", "json").stdout
    assert json.loads(exported) == site.json("/api/sessions/codex-1")
    download = site.get("/sessions/codex-1/export", format="json")
    assert download.text == exported and download.headers["Content-Disposition"].startswith("attachment")


def test_markdown_holds_the_conversation_and_its_diffs(home, shop):
    text = home.cli("export", "claude-1").stdout
    assert "\n> Add a **cart**\n" in text and "\n> The cart is in.\n" in text
    assert "create cart.py +2\n\n```diff\n@@ -0,0 +1,2 @@\n+items = []\n+total = 0\n```" in text


def test_markdown_gives_a_careless_renderer_nothing_to_run_or_load(home):
    session = Claude(home)
    for text in ("<img src=//a.invalid>", "```\nopen", "![a](//a.invalid)", "[a](javascript:a//)", "![b]"):
        session.prompt(text).bash(text, f"```\n{text}").write(f"x{text.replace('/', '')}", f"```\n{text}")
    session.reply("[b]: //a.invalid").reply("The *end*").save()
    home.scan()
    renderer = MarkdownIt("commonmark")
    renderer.validateLink = lambda url: True
    page = renderer.render(home.cli("export", "claude-1").stdout)
    assert not re.search("<(img|a)", page) and "The <em>end</em>" in page


def test_an_unknown_session_is_one_line(home):
    done = home.cli("export", "nothing")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == "touchlog: no session begins with 'nothing'; `touchlog sessions` lists them\n"
