import json
import re

import pytest

from touchlog.text.masking import Masker, masked
from touchlog.text.plain import both_ends

NOISE = "a1B2" * 10
EDGE = "-----{} RSA PRIVATE " + "KEY-----"
PREFIXES = """ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt- gldt- glptt- sk-ant- sk_live_ rk_test_ whsec_
    xoxb- xapp- AIza ya29. GOCSPX- npm_ hf_ gsk_ xai- dop_v1_ shpat_ sbp_ lin_api_ hvs. pypi- dckr_pat_
    LS0tLS1CRUdJTi"""
SHAPES = [prefix + NOISE for prefix in PREFIXES.split()]
SHAPES += [prefix + NOISE.upper()[:16] for prefix in ("AKIA", "ASIA")]
SHAPES += ["AGE-SECRET-" + f"KEY-1{NOISE.upper()}", f"SG.{NOISE}.{NOISE}", ".".join(["eyJ" + NOISE] * 3)]
SETTINGS = ["DB_PASSWORD={}", 'api_key = "{}"', '{{"clientSecret": "{}"}}', "token: {}", "--password {} -v"]
SETTINGS += ["postgres://app:{}@db.invalid/shop", "Authorization: Basic {}", "/v1?access_token={}&page=2"]


@pytest.mark.parametrize("frame", ["{}", "use {} here", "@@\n-{}\n", 'line\\n{}"'])
def test_keys_are_masked_by_their_shape(frame):
    assert {masked(frame.format(secret)) for secret in SHAPES} == {frame.format("[masked]")}


def test_values_are_masked_by_their_name():
    assert [masked(form.format(NOISE[:12])) for form in SETTINGS] == [f.format("[masked]") for f in SETTINGS]


@pytest.mark.parametrize("before", ["", "İ ", "keys and tokens pass "])
def test_a_name_is_found_however_far_it_begins_before_its_cue(before):
    forms = ['x.with_encryption_key("{}")', 'run --database_pass "{}"', f"login {'a' * 80} password {{}}"]
    assert [masked(before + form.format(NOISE[:12])) for form in forms] == [
        before + form.format("[masked]") for form in forms
    ]


def test_ordinary_code_is_left_alone():
    code = """token = next_token(); password: str; max_tokens = 100000000; secret = sha256hex(data)
    API_KEY=$FROM_VAULT https://shop.invalid:8080/a@b task-list-of-things-to-do-2026 if token == "literal" """
    assert masked(code + "f3a9" * 10) == code + "f3a9" * 10


def test_a_private_key_is_masked_even_in_a_diff_or_cut_in_half():
    begin, end = EDGE.format("BEGIN"), EDGE.format("END")
    for form in (f"+{begin}\n+X\n+X\n+{end}\n", f"{begin}\nX\n…", f"…\nX\n{end}", f"{begin}\\nX\\n{end}"):
        assert masked(form.replace("X", NOISE)) == form.replace("X", "[masked]")


def test_a_calls_input_stays_json():
    call = {"input": json.dumps({"password": "tea time", "script": f'KEY="{SHAPES[0]}"\n', "tries": 3})}
    assert json.loads(masked(call)["input"]) == {
        "password": "[masked]",
        "script": 'KEY="[masked]"\n',
        "tries": 3,
    }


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
    assert masked(form.format("".join(words))) == form.format("[masked]")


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
        "  password: string\n  secret: Optional[str]\n  password: form.password\n",
        'SORT_KEY = "created_at"; CACHE_KEY = "shop:cart:items:v2"',
        "mysql -p shop; mkdir -p build; docker run -p 80:80 mongo",
        "cookie: str = read(); Authorization: Bearer $TOKEN",
    ],
)
def test_what_only_resembles_a_secret_stays(code):
    assert masked(code) == code


@pytest.mark.parametrize("form", [*SETTINGS, 'password="a b {}"', "curl -u name:{}", "ghp_{}", "Bearer {}"])
def test_no_cut_shows_a_part_of_a_secret(form):
    line = form.format("Zq7" * 10)
    for at in range(1, len(line)):
        shortened = f"{line[:at]}…"
        head = both_ends(line + "\n" * 200, 2 * at)
        tail = both_ends("\n" * 200 + line, 2 * at)
        assert not re.search("Z|q7", "".join(map(masked, (shortened, head, tail))))


def test_only_the_broken_line_after_a_cut_is_masked():
    text = "one\ntw\n[… 9 characters left out …]\n{}\nfive"
    assert masked(text.format("ur")) == text.format("[masked]")


@pytest.mark.parametrize("end", ["", "…"])
def test_a_title_may_be_cut_without_a_mark(end):
    assert masked({"title": f"Use redis://:tea{end}"}) == {"title": f"Use redis://:[masked]{end}"}
    assert masked({"title": f"Add a cart{end}"}) == {"title": f"Add a cart{end}"}


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("config['password'] = '{}'", "tea time"),
        ('os.environ["API_TOKEN"] = "{}"', "teatime"),
        ('os.getenv("DB_PASSWORD", "{}")', "teatime"),
        ('API_TOKEN: str = "{}"', "teatime"),
        ('secret: Final[bytes] = b"{}"', "tea time"),
        ('const apiKey: string | null = "{}";', "teatime"),
        ('var token string = "{}"', "teatime"),
        ('char password[] = "{}";', "teatime"),
        ('client.setPassword("{}");', "teatime"),
        ("const key = env.API_KEY ?? '{}'", "teatime"),
        ("DB_PASSWORD={}\nDEBUG=1", "t&a;t'me(4)"),
        ("db:\n  password: {} # ours\n", "t$a&t!me?"),
        ("+  password: {}", "teatime"),
        ("spring.datasource.password={}", "tea&time"),
        ("Server=db;Pwd={};Pooling=true", "tea!time"),
        ("<password>{}</password>", "tea time"),
        ("APP_KEY={}", f"base64:{NOISE}="),
        ("MAPS_KEY={}", NOISE),
        ("ENV NPM_TOKEN {}", "teatime"),
        ("Authorization: {}", NOISE),
        ("Authorization: ApiKey {}", "teatime"),
        ('headers["Authorization"] = "Bearer {}"', "teatime"),
        ("Authorization: Digest {}", 'username="me", response="tea"'),
        ("-H 'Cookie: {}' shop.invalid", "theme=dark; sid=teatime"),
        ("< set-cookie: {}\n", "sid=teatime; HttpOnly"),
        ("curl -b '{}' shop.invalid", "sid=teatime"),
        ("mysql -u root -p{} shop", "tea!time"),
        ("mysqldump -p'{}' shop", "tea time"),
        ("sshpass -p {} ssh db", "teatime"),
        ("docker login -u me -p {}", "teatime"),
        ("redis-cli -a {} ping", "teatime"),
        ("CREATE USER app IDENTIFIED BY '{}';", "tea time"),
        ("ALTER ROLE app PASSWORD '{}';", "tea time"),
        ("machine shop.invalid login me password {}", "tea4time"),
        ("git clone https://{}@shop.invalid/a", NOISE),
        ("https://shop.invalid/a?sv=1&sig={}&sp=r", NOISE),
        ("kubectl create secret generic db --from-literal=url={} -n shop", "teatime"),
        ("- name: DB_PASSWORD\n  value: {}\n", "teatime"),
        ("data:\n  url: {}\nkind: Secret\n---\nkind: ConfigMap\ndata:\n  a: b", "dGVh"),
        ("+kind: Secret\n+stringData:\n+  a.conf: |\n+    {}\n+type: Opaque", "user: tea"),
        ('{{"data":{{{}}},"kind":"Secret"}}', '"url":"dGVh"'),
    ],
)
def test_a_secret_is_masked_wherever_programs_keep_one(form, secret):
    once = masked(form.format(secret))
    assert once == form.format("[masked]") == masked(once)


@pytest.mark.parametrize("escape", ["\x1b", "\\u001b", "\\033"])
def test_colour_codes_hide_no_secret(escape):
    red, plain = f"{escape}[1;31m", f"{escape}[m{escape}[K"
    assert masked(f"{red}{SHAPES[0]}{plain}") == "[masked]"
    assert masked(f"{red}ghp_{plain}{NOISE}") == "[masked]"
    assert masked(f"API_{red}TOKEN{plain}=teatime") == "API_TOKEN=[masked]"
    assert masked(f"{red}failed{plain}") == f"{red}failed{plain}"


@pytest.mark.parametrize(
    "form",
    [
        "DB_PASSWORD_PROD={}",
        "export STRIPE_API_KEY_EU_WEST_2='{}'",
        "PGPASSWORD={} psql",
        'dbPasswordStaging = "{}"',
        "GITHUB_PAT={}",
        'githubPat: "{}"',
        "  DEPLOY_TOKEN: {}\n",
        '{{"name":"API_TOKEN","value":"{}"}}',
        '{{"value": "{}", "name": "API_TOKEN"}}',
        '<add key="SmtpPassword" value="{}"/>',
        '<string name="api_key">{}</string>',
        "ParameterKey=DbPassword,ParameterValue={} --region eu",
        "**Password:** {}",
        "- **API key**: `{}` (staging)",
        "<b>Token:</b> {}",
        "| Password | {} |",
        "| `API_TOKEN` | `{}` | for the shop |",
        "| User | Password |\n|---|---|\n| admin | {} |\n\n| a | longer |",
        "+User | Password | Role\n+--- | --- | ---\n+admin | {} | operator",
        "aws configure set aws_secret_access_key {}",
        "npm config set //registry.invalid/:_authToken {}",
        "git config --global github.token {}",
        "gh secret set DEPLOY --body {}",
        'gh secret set DEPLOY -R a/b -b "{}"',
        "az keyvault secret set --name db --value '{}'",
        "aws secretsmanager create-secret --name db --secret-string {}",
        "aws ssm put-parameter --name DB_PASSWORD --value {}",
        "fly secrets set SHOP={} --stage",
        "vault kv put shop/db url={}",
        "echo {} | docker login -u me --password-stdin",
        "echo {} | vercel env add DATABASE production",
        "echo -n {} | base64 -w0 | kubectl create secret generic db --from-file=/dev/stdin",
        "printf '%s' \"{}\" | helm registry login r.invalid --password-stdin",
        'echo -n "{}" | wrangler secret put SHOP',
        "echo '{}' | sudo -S ls",
        "echo Go && echo {}|sudo -S ls",
        "mysql -u mysql -p{} mysql",
        'gh auth login --with-token <<< "{}"',
        "keytool -list -storepass {} -v",
        "keytool -importkeystore -srckeypass '{}'",
        "openssl rsa -passin {}",
        '["deploy", "--password", "{}"]',
        "create user app with password '{}';",
        'The password is "{}".',
        "get(url, auth=('admin','{}'))",
        'HTTPBasicAuth(username, "{}")',
        'smtp.login("me@shop.invalid", "{}")',
    ],
)
@pytest.mark.parametrize("secret", ["kumquat", "Zq7-tea!4x"])
def test_any_way_of_binding_a_value_to_a_telling_name(form, secret):
    once = masked(form.format(secret))
    assert once == form.format("[masked]") == masked(once)


@pytest.mark.parametrize(
    "code",
    [
        "--- PASS: TestFetchV2Fails (0.00s)",
        "TOKEN_URL=https://shop.invalid/token PASSWORD_MIN_LENGTH=12345678 MAX_TOKENS=100000",
        'tokenType = "Bearer"; password_label = "Your password"; secretName: shop-tls',
        "| Variable | Type | Meaning |\n|---|---|---|\n| `API_TOKEN` | string | The token to use |",
        "**Password:** at least twelve characters",
        "Pass `--password`, `--verbose` or the --password option to it",
        "The password is required, and the token is refreshed hourly",
        'echo "$TOKEN" | docker login --password-stdin; gh secret set A --body "$A"',
        "auth=(user, password); echo hello | grep secret",
        "token = parser.v2.next; if (a || password || other) { return password || fallback }",
        "connect(\n    password=password,\n    token=self.token,\n)",
        "    password: SecretStr\n    private_key: ed25519.Ed25519PrivateKey,\nthe password is base64 text",
        "process.env.NODE_ENV:12: x = 1",
    ],
)
def test_code_and_prose_about_secrets_stay(code):
    assert masked(code) == code


def test_values_that_begin_alike_are_told_apart_also_at_a_cut():
    keys = [f"shop_live_{n:x}Zq7{n}" for n in range(300)]
    masker = Masker()
    masker.learn("\n".join(f"API_TOKEN={key}" for key in keys))
    assert masker.text(f"{keys[0]} {keys[299]} shop_live_Zq7 {keys[20][:-2]}…") == (
        "[masked] [masked] shop_live_Zq7 [masked]…"
    )


def test_a_name_and_its_value_may_be_two_fields_of_an_input():
    call = {
        "input": json.dumps({"env": [{"name": "API_TOKEN", "value": "tea"}, {"name": "A", "value": "b"}]})
    }
    assert [one["value"] for one in json.loads(masked(call)["input"])["env"]] == ["[masked]", "b"]


@pytest.mark.parametrize(
    "form", ["The password is {}.", "Log in with password: {} and go", "**Password:** {} now"]
)
def test_a_password_with_a_digit_is_masked_in_a_sentence(form):
    assert masked(form.format("kumq42")) == form.format("[masked]")
