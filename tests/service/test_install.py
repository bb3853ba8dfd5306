import os
import plistlib
import shutil
import subprocess
import sys

import pytest

from touchlog.service import install

ODD = '/data/my "100%" $CODEX & <more>'


@pytest.fixture
def calls(home, monkeypatch):
    """The calls to stand-ins for the service managers."""
    for name in ("systemctl", "launchctl"):
        script = f'#!/bin/sh\necho "$@" >>{home.path}/calls\n[ "$1" != print ] && echo active\n'
        home.write(f"bin/{name}", script).chmod(0o755)
    monkeypatch.setenv("PATH", str(home.path / "bin"))
    return lambda: (home.path / "calls").read_text().splitlines()


def test_the_unit_finds_what_the_installing_shell_finds(home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", ODD)
    monkeypatch.setenv("TOUCHLOG_DB", "relative.db")
    monkeypatch.setenv("SYNCED", "/synced")
    home.configure("agents: {codex: {folders: [$SYNCED/codex]}}\n")
    unit = install.Systemd().render()
    lines = unit.splitlines()
    assert f'ExecStart="{sys.executable}" "-P" "-m" "touchlog" "run"' in lines
    assert 'Environment="CODEX_HOME=/data/my \\"100%%\\" $CODEX & <more>"' in lines
    assert {f'Environment="TOUCHLOG_DB={home.path}/relative.db"', 'Environment="SYNCED=/synced"'} < set(lines)
    assert "CLAUDE_CONFIG_DIR" in next(line for line in lines if line.startswith("UnsetEnvironment="))
    if shutil.which("systemd-analyze"):
        command = [
            "systemd-analyze",
            "verify",
            "--user",
            "--recursive-errors=no",
            home.write("t.service", unit),
        ]
        checked = subprocess.run(
            command, capture_output=True, env=os.environ | {"XDG_RUNTIME_DIR": str(home.path)}
        )
        assert b"t.service" not in checked.stderr


def test_the_plist_is_valid_and_finds_the_same(home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", ODD)
    plist = plistlib.loads(install.Launchd().render().encode())
    assert plist["ProgramArguments"] == [sys.executable, "-P", "-m", "touchlog", "run"]
    assert plist["EnvironmentVariables"]["CODEX_HOME"] == ODD
    assert plist["Label"] + ".plist" == install.Launchd.file_name


def test_install_status_and_uninstall_under_systemd(home, calls, monkeypatch):
    monkeypatch.setattr(install, "manager", install.Systemd)
    unit = home.path / ".config/systemd/user/touchlog.service"
    printed = home.cli("service", "install", "--print").stdout
    assert (unit.exists(), home.cli("service", "status").returncode) == (False, 3)
    assert (home.cli("service", "install").returncode, unit.read_text()) == (0, printed)
    assert calls() == [f"--user enable {unit}", "--user daemon-reload", "--user restart touchlog.service"]
    assert home.json("service", "status")["state"] == "running"
    assert (home.cli("service", "uninstall").returncode, unit.exists()) == (0, False)
    assert "--user disable touchlog.service" in calls()


def test_install_under_launchd(home, calls, monkeypatch):
    monkeypatch.setattr(install, "manager", install.Launchd)
    assert home.cli("service", "install").returncode == 0
    assert (
        calls()[-1]
        == f"bootstrap gui/{os.getuid()} {home.path}/Library/LaunchAgents/dev.touchlog.daemon.plist"
    )


def test_without_a_service_manager_the_error_names_the_way_out(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home.path))
    done = home.cli("service", "install")
    assert (done.returncode, "start `touchlog run` yourself" in done.stderr) == (1, True)
    assert not install.manager().path.exists()


@pytest.mark.parametrize("earlier", [None, "the unit that worked"])
def test_an_install_that_fails_leaves_all_as_it_was(home, calls, monkeypatch, earlier):
    monkeypatch.setattr(install, "manager", install.Systemd)
    home.append("bin/systemctl", '[ "$2" != restart ] || { echo Job failed. >&2; exit 1; }\n')
    unit = install.Systemd().path
    if earlier:
        home.write(unit, earlier)
    done = home.cli("service", "install")
    assert (done.returncode, "Job failed" in done.stderr) == (1, True)
    assert (unit.read_text() if unit.exists() else None) == earlier
    assert ("--user disable touchlog.service" in calls()) == (not earlier)
