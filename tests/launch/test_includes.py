import os
import re
import subprocess

import pytest

from touchlog.launch.prompts import includes


@pytest.fixture
def files(home, project):
    def write(contents):
        for name, content in contents.items():
            home.write(project / name, content)

    return write


def test_a_file_is_found_from_the_root_then_from_here(expand, files, project, monkeypatch):
    files({"a.txt": "root\r\n", "src/a.txt": "inner", "src/b.txt": "é".encode("utf-16")})
    monkeypatch.chdir(project / "src")
    assert expand(f"@{{ a.txt }}|@{{b.txt}}|@{{{project}/src/../a.txt}}").stdout == "root\r\n|é|root\r\n"


def test_a_folder_gives_each_file_under_its_name_and_only_names_a_binary(expand, files, project):
    files({"src/a.py": "a = 1\n", "src/img/b.png": b"\x89PNG\0\0", "src/z.txt": "caf\xe9".encode("latin-1")})
    os.mkfifo(project / "src/pipe")
    assert expand("@{src}").stdout == (
        "--- src/a.py ---\na = 1\n\n"
        "--- src/img/b.png ---\n[src/img/b.png is a binary file of 6 bytes]\n\n"
        "--- src/pipe ---\n[src/pipe is not included: it is no regular file]\n\n"
        "--- src/z.txt ---\ncaf\ufffd\n"
    )


def test_a_folder_leaves_out_what_git_does(home, expand, files, project):
    subprocess.run(["git", "init", "-q"], check=True)
    home.write(".config/git/ignore", "*.swp\n")
    rules = {
        ".gitignore": "*.log\n!keep.log\n/build/\n!build/back\ndocs/**/draft*\n!\n.touchlog\n",
        "src/.gitignore": "!debug.log\n/local\n",
        ".git/info/exclude": "mine\n",
    }
    names = "a.log keep.log build/back src/build/x src/debug.log src/b.log src/local src/in/local mine a.swp"
    files(rules | dict.fromkeys([*names.split(), "docs/a/draft1", "docs/final"], "text"))
    listed = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], text=True)
    assert sorted(re.findall("^--- (.*) ---$", expand("@{.}").stdout, re.MULTILINE)) == sorted(listed.split())


def test_a_rule_with_an_accent_holds_in_an_ascii_locale(home, files):
    files({".gitignore": "priv\xe9\n", "d/priv\xe9": "secret", "d/a": "open"})
    files({".touchlog/commands/c.toml": 'prompt = "@{d}"'})
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert home.run("prompt", "c", env=ascii_only).stdout == "--- d/a ---\nopen\n"


def test_what_the_users_own_ignore_file_covers_is_not_included(home, expand, files):
    home.write(".gitconfig", "[core]\n\texcludesFile = ~/.gitignore_global\n")
    home.write(".gitignore_global", ".env\n")
    files({"src/.env": "secret", "src/a.py": "a = 1\n"})
    assert expand("@{src}").stdout == "--- src/a.py ---\na = 1\n"


@pytest.mark.parametrize("name", [".env", "alias", "private/key", ".git/HEAD", "notes.txt"])
def test_an_ignored_file_is_not_included_even_by_name(expand, files, project, name):
    files({".gitignore": ".env\nprivate/\n", ".geminiignore": "notes.txt\n"})
    files(dict.fromkeys([".env", "private/key", "notes.txt"], "secret"))
    (project / "alias").symlink_to(".env")
    done = expand(f"@{{{name}}}")
    assert done.stdout == f"[{name} is not included: the project ignores it]\n"
    assert name in done.stderr


@pytest.mark.parametrize("name", ["../secret", "link", "up/secret", "../my shop-2/secret", "/", "../missing"])
def test_there_is_no_way_out_of_the_project(home, expand, project, name):
    home.write("my shop-2/secret", "secret")
    (project / "link").symlink_to(home.write("secret", "secret"))
    (project / "up").symlink_to("..")
    done = expand(f"@{{{name}}}")
    assert (done.returncode, done.stdout) == (1, "")
    assert "leads out of the project" in done.stderr


def test_links_in_a_folder_lead_neither_out_nor_to_ignored_files(home, expand, files, project):
    files({".gitignore": ".env\n", ".env": "hunter2", "src/a": "fine"})
    (project / "src/out").symlink_to(home.write("secret", "hunter2"))
    (project / "src/env").symlink_to("../.env")
    (project / "src/loop").symlink_to(".")
    text = expand("@{src}").stdout
    assert text.count("fine") == 1
    assert "hunter2" not in text


def test_a_repository_of_dotfiles_is_not_the_project_of_a_folder_below_it(home, monkeypatch):
    home.write(".git/HEAD", "ref: refs/heads/main\n")
    home.write("secret", "secret")
    monkeypatch.chdir(home.write("download/.gemini/commands/x.toml", 'prompt = "@{../secret}"').parents[2])
    assert "leads out of the project" in home.cli("prompt", "x").stderr


@pytest.mark.parametrize(
    ("template", "complaint"),
    [("@{nothing}", "does not exist"), ("@{}", "names no file"), ("@{{{args}}}", "cannot name a file")],
)
def test_a_wrong_path_fails_before_any_command_runs(expand, project, template, complaint):
    assert complaint in expand(f"!{{touch ran}} {template}", "a", "--yes").stderr
    assert not (project / "ran").exists()


def test_a_large_file_is_cut_between_characters(expand, files):
    files({"big": "a" + "é" * includes.MAX_FILE_BYTES})
    ending = "\n[big is cut after 250,000 of 500,001 bytes]\n"
    assert expand("@{big}").stdout == "a" + "é" * 124_999 + ending


def test_all_includes_share_one_budget(expand, files):
    files({f"src/{number}": "#" * 200_000 for number in range(7)})
    text = expand("@{src} @{src/0}").stdout
    assert includes.MAX_TOTAL_BYTES - 100 < text.count("#") <= includes.MAX_TOTAL_BYTES
    assert "[the rest of src is not included: the prompt is full]" in text


def test_what_files_and_commands_give_is_masked_and_the_person_is_told(expand, files):
    files({".env": "REGION=blue-whale-7\n", "a.py": "password = 'Zx81-kkq0Tr'\nrate = 19\n"})
    done = expand("password = 'typed-4-me'\n@{.env}@{a.py}!{cat .env}!{cat a.py}", "--yes")
    both = "REGION=[masked]\npassword = '[masked]'\nrate = 19\n"
    assert done.stdout == f"password = 'typed-4-me'\n{both}{both}"
    assert done.stderr.count("are masked") == 4
