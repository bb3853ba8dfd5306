"""PowerShell commands. With `PWSH` set to the program, the same cases are checked against the disk."""

import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from touchlog_adapters.shell import Outcome, command_line, commits, discards, final_cwd, touches

OK = Outcome(0)
FILES = ["a.txt", "b c.txt", "lib/d.txt"]
CASES = [
    ('Remove-Item -Force a.txt, "b c.txt"', "delete a.txt, delete b c.txt"),
    (r"Remove-Item -LiteralPath .\lib -Recurse -Confirm:$false", "delete lib"),
    ("Remove-Item a.txt -ErrorAction SilentlyContinue", "delete? a.txt"),
    ("Remove-Item a.txt -WhatIf", ""),
    ("Remove-Item lib -Recurse -Include *.md", ""),
    ("Remove-Item Env:ABSENT -ea 0", ""),
    ("if (Test-Path a.txt) { Remove-Item a.txt }", "delete? a.txt"),
    ("if (Test-Path x) { Set-Location lib }; Set-Content n.txt 1", ""),
    ("if (Test-Path a.txt) { exit }; Remove-Item a.txt", ""),
    (
        r"Copy-Item a.txt -Dest lib\n.txt; Copy-Item a.txt, 'b c.txt' lib",
        "write lib/n.txt, write lib/a.txt, write lib/b c.txt",
    ),
    ("New-Item -ItemType Directory x | Out-Null; Move-Item a.txt x", "rename a.txt>x/a.txt"),
    (r"Rename-Item lib\d.txt -NewName e.txt", "rename lib/d.txt>lib/e.txt"),
    ("New-Item -Path lib -Name n.txt -ItemType File", "write lib/n.txt"),
    ("Push-Location lib; 'x' > n.txt; Pop-Location; echo y >> a.txt", "write lib/n.txt, write a.txt"),
    ("Get-Date 2>$null | Out-File n.txt -Encoding utf8", "write n.txt"),
    (
        r'$d = "lib"; $p = Join-Path $d n.txt; Set-Content $p 1; Clear-Content $d\d.txt',
        "write lib/n.txt, write lib/d.txt",
    ),
    ("$p = 'a.txt'; if ($true) { $p = 'n.txt' }; Set-Content $p 1", ""),
    ('foreach ($n in "x", "y") { Set-Content "$n.txt" $n }', "write x.txt, write y.txt"),
    ("Get-ChildItem *.md | ForEach-Object { Remove-Item a.txt }", ""),
    ("Set-Location lib; [IO.File]::WriteAllText('n.txt', 'x')", "write n.txt"),
    ("(Get-Content a.txt) -replace 'old', 'new' | Set-Content a.txt", "modify a.txt"),
    ("@'\nRemove-Item a.txt\n'@ | Set-Content n.ps1", "write n.ps1"),
    ("Get-Content a.txt | Select-Object -First 1", ""),
]
FAILING = [
    ("Remove-Item absent.txt, a.txt; Get-Date", "delete a.txt"),
    ("Set-Content nowhere/n.txt 1; Remove-Item a.txt", "delete a.txt"),
    ("Set-Location nowhere; Get-Date", ""),
    (
        "$ErrorActionPreference = 'Stop'; Set-Content n.txt 1; Copy-Item absent x.txt; Remove-Item a.txt",
        "write n.txt",
    ),
    ("[IO.File]::WriteAllText('nowhere/n.txt', 'x'); Get-Date", ""),
    ("Remove-Item a.txt; if (", ""),
]


def told(command, outcome=OK, folder="D:/p"):
    return ", ".join(
        f"{touch.op}{'?' * (touch.confidence == 'likely')} "
        + ">".join(path.removeprefix(f"{folder}/") for path in (touch.from_path, touch.path) if path)
        for touch in touches(command, folder, outcome)
    )


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        *CASES,
        (r"del lib\d.txt; git mv lib\a.py b.py", "delete lib/d.txt, rename lib/a.py>b.py"),
        (r'cd ..\q && & "C:\Program Files\Git\git.exe" checkout -- a.py', "modify D:/q/a.py"),
        ("@'\nopen('a.py', 'w')\n'@ | python -", "write a.py"),
        ('powershell -NoProfile -Command "Remove-Item a.txt"', "delete a.txt"),
        ("mkdir x && cp {a,b}.py x/ && wc -l \\\n a.py", "write x/a.py, write x/b.py"),
        ("cat > n.ps1 <<'EOF'\nRemove-Item a.txt\nEOF", "write n.ps1"),
        ("rm /d/p/a.txt 'lib\\d.txt'", "delete a.txt, delete lib/d.txt"),
    ],
)
def test_what_a_command_changes(command, expected):
    assert told(command) == expected


@pytest.mark.skipif("PWSH" not in os.environ, reason="takes a second for each case")
@pytest.mark.parametrize(("command", "expected"), CASES + FAILING)
def test_against_powershell(command, expected, tmp_path):
    root = tmp_path / "p"
    (root / "lib").mkdir(parents=True)
    for name in FILES:
        (root / name).write_text("old\n")
    quiet = {"HOME": str(tmp_path), "POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}

    done = subprocess.run(
        [os.environ["PWSH"], "-NoProfile", "-c", command],
        cwd=root,
        env=os.environ | quiet,
        capture_output=True,
        text=True,
    )

    outcome = Outcome(done.returncode, done.stdout + done.stderr)
    assert told(command, outcome, str(root)) == expected
    for touch in touches(command, str(root), outcome):
        assert os.path.exists(touch.path) == (touch.op != "delete")


@pytest.mark.parametrize(
    "error",
    [
        "Remove-Item: Cannot find path 'D:\\p\\absent.txt' because it does not exist.",
        "\x1b[31;1mRemove-Item: \x1b[31;1mCannot find path 'D:\\p\\absent.txt' because it is gone.\x1b[0m",
        "rm : Cannot find path 'D:\\p\\abs\r\nent.txt' because it does not exist.\r\n    + CategoryInfo : x",
    ],
)
def test_an_error_leaves_out_the_path_that_it_names(error):
    assert told("rm absent.txt; rm a.txt; ls", Outcome(0, error)) == "delete a.txt"


@pytest.mark.parametrize(
    ("command", "diff"),
    [
        ('$v = 2\nSet-Content a.py -Value @"\nx = $v\n`$y = "é"\n"@', '@@ -0,0 +1,2 @@\n+x = 2\n+$y = "é"\n'),
        ("Add-Content a.py 'it''s', \"a`tb\"", "@@\n+it's\n+a\tb\n"),
        (
            r"(Get-Content a.py -Raw) -replace 'a\.b/', 'c\d' | Set-Content a.py",
            "@@ excerpt @@\n-a.b/\n+c\\d\n",
        ),
        (
            "$s = [IO.File]::ReadAllText('a.py'); $s = $s.Replace('f(a)', '$b'); "
            "[IO.File]::WriteAllText('a.py', $s)",
            "@@ excerpt @@\n-f(a)\n+$b\n",
        ),
        ('Set-Content a.py "$(Get-Date)"', None),
    ],
)
def test_text_is_readable_but_never_exact(command, diff):
    [touch] = touches(command, "D:/p", OK)

    assert (touch.diff, touch.exact) == (diff, None)


def test_a_long_text_is_read_and_a_value_that_doubles_is_not():
    [touch] = touches("@'\n" + "f(a[0]);\n" * 9000 + "'@ | Set-Content a.js", "D:/p", OK)

    assert touch.diff.count("\n+f(a[0]);") == 9000
    assert told("$x = 'ab'; " + "$x = $x, $x; " * 60 + "Set-Content a.js $x") == "write a.js"


def test_the_other_questions():
    assert final_cwd(r"Set-Location lib\x", "D:/p", OK) == "D:/p/lib/x"
    assert discards(r"Set-Location lib; git checkout -- x\a.py", "D:/p")[0].covers("D:/p/lib/x/a.py", "D:/p")
    assert commits("git commit -m @'\nIt's done\n'@", "[main abc1234] It's done") == ["abc1234"]
    assert command_line([r"C:\bin\pwsh.exe", "-NoProfile", "-Command", "del a"]) == "del a"


PIECES = [
    *[
        ";",
        "|",
        "&&",
        "(",
        ")",
        "{",
        "}",
        ",",
        ">",
        ">>",
        "2>&1",
        "=",
        "+",
        "$x",
        "'",
        '"',
        "@'\n",
        "\n'@",
        "`",
    ],
    *[
        "\n",
        "\0",
        "é",
        "\U000e0100",
        "--",
        "-Path",
        "-replace",
        "a.py",
        "if ($x)",
        "foreach ($x in",
        "try",
        "&",
    ],
    *["Remove-Item", "Set-Content", "Move-Item", "ren", "[IO.File]::Move(", ".Replace(", "@()", "exit", "''"],
]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=10))
def test_any_text_gives_a_well_formed_answer(pieces):
    found = touches("Get-Item .; " + " ".join(pieces), "D:/p", OK)

    assert all(
        touch.path.startswith("D:/") and "\0" not in touch.path + (touch.diff or "") for touch in found
    )
