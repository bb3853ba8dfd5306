"""Secrets that only their file, or another text, gives away reach no export, prompt or report."""

import base64
from urllib.parse import quote

import pytest

from touchlog.store.opening import reading
from touchlog.store.reading.masker import StoreMasker
from touchlog.text.masking import Masker, masked

MANIFEST = "kind: Secret\ndata:\n  a: b\n  c: d\n  e: f\n  mail: kumquat\n  shop: old\n"


def everything_sent(home, session="claude-1", path="."):
    commands = [("export", session, "--format", form) for form in ("markdown", "html", "json")]
    commands += [("prompt", "handoff", session), ("prompt", "review", session), ("prompt", "why", path)]
    done = [home.cli(*command) for command in commands]
    assert [one.stderr for one in done if one.returncode] == []
    return "\n".join(one.stdout for one in done)


@pytest.mark.parametrize(
    ("path", "line", "shown"),
    [
        ("/a/.env", "export SHOP={}", "export SHOP="),
        ("/a/.env.production", '# SHOP="{}"', None),
        ("C:\\a\\Prod.ENV", "SHOP = {}", "SHOP = "),
        ("/a/.npmrc", "//registry.invalid/:_auth={}", "//registry.invalid/:_auth="),
        ("/a/.aws/credentials", "id = {}", "id = "),
        ("/a/db-secret.yaml", "  url: {}", "  url: "),
        ("/a/secrets.json", '"url": "{}",', None),
        ("/a/.env", "{}==", ""),
        ("/a/.pgpass", "db:5432:shop:app:{}", ""),
        ("/a/.ssh/id_ed25519", "{}", ""),
        ("/a/tls.key", "{}", ""),
    ],
)
def test_any_line_of_a_secret_file_is_masked(path, line, shown):
    safe = line.format("[masked]") if shown is None else f"{shown}[masked]"
    for frame in ("{}", "@@ -3 +3 @@\n-{0}\r\n+{0}\n", "    12→{}\n"):
        assert Masker().text(frame.format(line.format("kumquat")), path) == frame.format(safe)


@pytest.mark.parametrize(
    "path", ["env.py", "secrets.py", "id_rsa.pub", ".env.d.ts", "a/keys.json", "token.go"]
)
def test_other_files_stay(path):
    assert Masker().text("SHOP=kumquat", path) == "SHOP=kumquat"


@pytest.mark.parametrize(
    "form",
    [
        "cat > .env <<'EOF'\nSHOP={}\nEOF\nMODE=fast make",
        "cat <<EOF | tee -a a/.env.local\nSHOP={}\nEOF",
        'echo "SHOP={}" >> .env && echo A=b > notes',
        'run("*** Begin Patch\\n*** Add File: .env\\n+SHOP={}\\n*** End Patch")',
        "sed -i 's/^SHOP=.*/SHOP={}/' .env",
        "a/.env:3:SHOP={}\na/b.sh:3:A=b",
        "diff --git a/.env b/.env\nindex 1..2\n--- a/.env\n+++ b/.env\n@@\n+SHOP={}\n--- a/b\n+++ b/b\n+A=b",
        "*** Update File: .env\n@@\n+SHOP={}\n*** Update File: b.sh\n+A=b",
    ],
)
def test_a_text_may_name_the_file_that_it_quotes(form):
    assert masked(form.format("kumquat")) == form.format("[masked]")


@pytest.mark.parametrize("evidence", ["disk", "written", "read"])
def test_a_hunk_of_a_kubernetes_secret_needs_no_header(project, home, evidence):
    claude = project.claude().prompt("Rotate")
    if evidence == "disk":
        project.write("db.yaml", MANIFEST)
    elif evidence == "written":
        project.codex().prompt("Add it").write("db.yaml", MANIFEST).save()
    else:
        claude.call("Read", file_path=claude.full("db.yaml")).result("kind: Secret")
    claude.edit("db.yaml", "shop: old", "shop: zanzibar", before=MANIFEST)
    claude.write("other/db.yaml", "replicas: three\n").bash("tail -2 db.yaml", "  mail: kumquat").save()
    home.scan()
    sent = everything_sent(home)
    assert "kumquat" not in sent and "zanzibar" not in sent
    assert "shop: [masked]" in sent and "replicas: three" in sent


def test_what_a_call_shows_of_a_secret_file_is_masked(project, home):
    claude = project.claude().prompt("Look").write("cart.py")
    claude.call("Read", file_path=claude.full(".env")).result("     1→SHOP=kumquat")
    claude.bash("cat .pgpass; make", "db:5432:shop:app:kumquat\nAll is built")
    claude.bash("gh auth token", "kumquat").bash("source .env && env | grep MODE", "MODE=fast").save()
    claude.bash("cat > .env <<EOF\nSHOP=kumquat\nEOF").bash(f"cat > .env <<EOF\n{'A=kumquat ' * 99}\nEOF")
    claude.prompt("<bash-input>cat .env</bash-input>")
    claude.prompt("<bash-stdout>SHOP=kumquat</bash-stdout><bash-stderr></bash-stderr>").save()
    project.codex().prompt("Set it").write(".env.local", "SHOP=kumquat\n").save()
    home.scan()
    sent = everything_sent(home) + everything_sent(home, "codex-1")
    assert "kumquat" not in sent and "All is built" in sent and "MODE=fast" in sent


def test_a_known_value_is_masked_wherever_it_stands(project, home):
    secret = "kumquat/tea+4"
    encoded = base64.b64encode(secret.encode()).decode()
    claude = (
        project.claude().prompt(f"Try {secret} on postgres in production").write("a.py", f"f({secret!r})\n")
    )
    claude.bash(f"open a.invalid/{quote(secret, safe='')}", f"sent {encoded}").prompt("Keep it").save()
    project.claude(1, agent_id="sub").prompt("Store it").bash(f"DB_PASSWORD={secret} make").save()
    project.codex(2).prompt("Set up").write(
        ".env", "MODE=production\nDB_PASSWORD=postgres\nA=zanzibar42\n"
    ).save()
    claude.reply("It is zanzibar42").save()
    home.scan()
    sent = everything_sent(home, path="a.py") + home.cli("export", "claude-1:1").stdout
    assert [word for word in ("kumquat", encoded[:8], "zanzibar") if word in sent] == []
    assert "Try [masked] on postgres in production" in sent
    assert secret in home.cli("export", "claude-1", "--no-mask").stdout


@pytest.mark.parametrize("others", [0, 300])
def test_a_known_value_is_found_among_many_and_before_a_cut(others):
    masker = Masker()
    masker.learn([f"API_TOKEN={n}x9zanzibar" for n in range(others)] + ["API_TOKEN=kumquat"])
    assert (
        masker.text("Use kumquat, not kumquats; then kumq…") == "Use [masked], not kumquats; then [masked]…"
    )


def test_a_lasting_masker_learns_from_a_result_that_comes_later(project, home):
    claude, masker = project.claude().prompt("Look").call("Bash", command="env").save(), StoreMasker()
    for expected in ("kumquat", "[masked]"):
        home.scan()
        with reading() as db:
            masker.study(db, home.sql("SELECT id FROM sessions"))
        assert masker.text("kumquat") == expected
        claude.result("DB_PASSWORD=kumquat").save()


def test_a_keys_lines_are_masked_in_any_file():
    line = base64.b64encode(bytes(range(100, 148))).decode()
    assert (
        masked(f'@@\n "{line}\\n"\n+{line}\n{"f3a9" * 16}') == f'@@\n "[masked]\\n"\n+[masked]\n{"f3a9" * 16}'
    )


def test_a_report_masks_known_values_in_prompts_and_titles(repository, home):
    claude = repository.claude().prompt("Log in with kumquat").write("cart.py", "total = 1 + 2\n")
    claude.bash("DB_PASSWORD=kumquat make").save()
    repository.write("cart.py", "total = 1 + 2\n")
    repository.commit(5)
    home.scan()
    report = home.cli("report", "HEAD~..HEAD", "--format", "markdown").stdout
    report += home.cli("report", "--by", "session", "--format", "markdown").stdout
    assert report.count("Log in with") == 2 and "kumquat" not in report
