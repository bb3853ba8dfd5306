import json
import re

import pytest
from markdown_it import MarkdownIt

from tests.support.transcripts import Claude
from touchlog.text import both_ends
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


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ('password = "{}"', ["tea", " at ", "four"]),
        ("DB_PASSWORD='{}' make", ["te@", ' "at" ', "4"]),
        ('{{\\"password\\": \\"{}\\"}}', ["tea", " at ", "four"]),
        ("login --password '{}' -v", ["tea", " at ", "four"]),
        ("postgres://app:{}@db.invalid/a@b", ["te", "@", "time"]),
        ("postgres://app:{}@db.invalid", ["te", "$", "time"]),
        ("postgres://app:{}@db.invalid", ["$", "tea4two"]),
        ("smtp://me@shop.invalid:{}@mail.invalid", ["tea", "time"]),
        ("DB_PASS={}", ["tea", "time"]),
        ('QUEUE_PWD="{}"', ["tea", "time"]),
        ("SECRET_KEY_BASE={}", ["tea", "time"]),
        ("secret_key_base: {}", [NOISE]),
        ("curl -u name:{} https://shop.invalid", ["tea", "$", "time"]),
        ("curl -s \\\n  --user 'name:{}' shop.invalid", ["tea", " ", "time"]),
        ('curl -su name:"{}" shop.invalid', ["tea", " ", "time"]),
    ],
)
def test_a_password_is_masked_whatever_it_holds(form, words):
    assert mask_text(form.format("".join(words))) == form.format("[masked]")


@pytest.mark.parametrize(
    "code",
    [
        'input("Password: ") or ask("again")',
        'log("secret: " + name + " is gone")',
        'first_pass = "resolve names"; token = "end of file"',
        "BYPASS=always PWD=/srv/shop PASSWORD_FILE=/run/shop",
        'postgres://app:$DB_PASS@db postgres://app:${pass}@db PASSWORD="$(cat a file)"',
        'curl -u "$NAME:$PASS" shop.invalid && docker run -u 1000:1000 shop',
        '["http://shop.invalid:80","a@b"]',
        "Add VAT to the ca…",
        "password: …",
    ],
)
def test_what_only_resembles_a_secret_stays(code):
    assert mask_text(code) == code


@pytest.mark.parametrize("form", [*SETTINGS, 'password="a b {}"', "curl -u name:{}", "ghp_{}", "Bearer {}"])
def test_no_cut_shows_a_part_of_a_secret(form):
    line = form.format("Zq7" * 10)
    for at in range(1, len(line)):
        shortened = f"{line[:at]}…"
        head = both_ends(line + "\n" * 200, 2 * at)
        tail = both_ends("\n" * 200 + line, 2 * at)
        assert not re.search("Z|q7", "".join(map(mask_text, (shortened, head, tail))))


def test_only_the_broken_line_after_a_cut_is_masked():
    text = "one\ntw\n[… 9 characters left out …]\n{}\nfive"
    assert mask_text(text.format("ur")) == text.format("[masked]")


@pytest.mark.parametrize("form", ["json", "markdown", "html"])
def test_shortened_titles_and_summaries_hold_no_password(home, form):
    command = f"psql postgres://app:{'Zq7' * 200}@db.invalid"
    Claude(home).prompt(command).bash(command, "done").save()
    home.scan()
    whole = home.cli("export", "claude-1", "--format", form, "--no-mask").stdout
    assert re.search(r"Zq7Z?q?(…|\\u2026)", whole)
    assert "Zq7" not in home.cli("export", "claude-1", "--format", form).stdout


@pytest.mark.parametrize("end", ["", "…"])
def test_a_title_may_be_cut_without_a_mark(end):
    assert masked({"title": f"Use redis://:tea{end}"}) == {"title": f"Use redis://:[masked]{end}"}
    assert masked({"title": f"Add a cart{end}"}) == {"title": f"Add a cart{end}"}
