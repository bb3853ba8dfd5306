"""Run the daemon as a user service: a systemd unit on Linux, a launchd agent on macOS."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from string import Template
from xml.sax.saxutils import escape

import touchlog
from touchlog.errors import TouchlogError
from touchlog.settings import locations
from touchlog.settings.config import load_config, load_registry
from touchlog_adapters.spec import variables

_COMMAND = [sys.executable, "-P", "-m", "touchlog", "run"]
_PLACES = ("HOME", "PATH", "TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")


class Manager:
    name = ""
    file_name = ""
    _pid = _python = ""
    """They find the service's process in `_shown`, and the program with which it would start again."""

    @property
    def path(self) -> Path:
        raise NotImplementedError

    def render(self) -> str:
        raise NotImplementedError

    def state(self) -> str:
        """`running`, `stopped`, `failed`, or `unknown` if the manager cannot be asked."""
        raise NotImplementedError

    def would_replace(self, pid: str) -> bool:
        """Whether that process is the service's, and a restart would run this very installation."""
        try:
            shown = self._shown()
            running, python = re.search(self._pid, shown), re.search(self._python, shown)
            if not running or not python or running[1] != pid:
                return False
            code = "import touchlog; print(touchlog.__file__, end='')"
            return os.path.samefile(_run([python[1], "-E", "-P", "-c", code], ""), touchlog.__file__)
        except (TouchlogError, OSError):
            return False

    def restart(self) -> None:
        """It does not wait for the new daemon, which may have to wait for the caller."""
        raise NotImplementedError

    def install(self) -> None:
        """If the service cannot be started, all is put back as it was."""
        text = self.render()
        earlier = self.path.read_bytes() if self.path.exists() else None
        locations.make_folder(self.path.parent)
        try:
            self.path.touch(mode=0o600)
            self.path.write_text(text, encoding="utf-8", errors="surrogateescape")
            self._start()
        except BaseException:
            if earlier is None:
                self.uninstall()
            else:
                self.path.write_bytes(earlier)
                with suppress(TouchlogError):  # the first failure is the one to report
                    self._start()
            raise

    def uninstall(self) -> bool:
        """Return whether it was installed. The store stays."""
        if not self.path.exists():
            return False
        with suppress(TouchlogError):  # it may not be loaded, or the manager not running
            self._stop()
        self.path.unlink()
        with suppress(TouchlogError):
            self._removed()
        return True

    def _shown(self) -> str:
        raise NotImplementedError

    def _start(self) -> None:
        raise NotImplementedError

    def _stop(self) -> None:
        raise NotImplementedError

    def _removed(self) -> None:
        pass

    def _fill(self, command: str, environment: list[str]) -> str:
        folder = Path(__file__).with_name("templates")
        if not folder.is_dir():  # in a checkout
            folder = Path(__file__).parents[3] / "systemd"
        template = Template((folder / self.file_name).read_text(encoding="utf-8"))
        return template.substitute(command=command, environment="\n".join(environment))


class Systemd(Manager):
    name = "systemd"
    file_name = "touchlog.service"
    _pid, _python = r"(?m)^MainPID=(\d+)", r"(?m)^ExecStart=\{ path=(.+?) ; argv\[\]=.* -m touchlog run "

    @property
    def path(self) -> Path:
        return Path(
            os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user", self.file_name
        )

    def render(self) -> str:
        # Variables are expanded in the arguments, but not in the program's own path.
        words = [_COMMAND[0], *(word.replace("$", "$$") for word in _COMMAND[1:])]
        values = _environment()
        lines = [f"Environment={_quoted(f'{name}={value}')}" for name, value in values.items() if value]
        lines.append("UnsetEnvironment=" + " ".join(name for name, value in values.items() if not value))
        return self._fill(" ".join(map(_quoted, words)), lines)

    def state(self) -> str:
        try:
            state = self._systemctl("show", "--property=ActiveState", "--value", self.file_name).strip()
        except TouchlogError:
            return "unknown"
        return {"active": "running", "inactive": "stopped", "activating": "starting"}.get(state, state)

    def restart(self) -> None:
        self._systemctl("restart", "--no-block", self.file_name)

    def _shown(self) -> str:
        return self._systemctl("show", "--property=MainPID,ExecStart", self.file_name)

    def _start(self) -> None:
        # By its path: the manager may not share this shell's XDG_CONFIG_HOME.
        self._systemctl("enable", str(self.path))
        self._systemctl("daemon-reload")
        self._systemctl("restart", self.file_name)

    def _stop(self) -> None:
        try:
            self._systemctl("stop", self.file_name)
        finally:
            self._systemctl("disable", self.file_name)

    def _removed(self) -> None:
        self._systemctl("daemon-reload")

    def _systemctl(self, *arguments: str) -> str:
        remedy = "see `journalctl --user -u touchlog`; without systemd, start `touchlog run` yourself"
        return _run(["systemctl", "--user", *arguments], remedy)


class Launchd(Manager):
    name = "launchd"
    file_name = "dev.touchlog.daemon.plist"
    _pid, _python = r"(?m)^\s*pid = (\d+)", r"(?m)^\s*program = (.+)"

    @property
    def path(self) -> Path:
        return Path.home() / "Library/LaunchAgents" / self.file_name

    def render(self) -> str:
        pairs = [(name, escape(value)) for name, value in _environment().items() if value]
        return self._fill(
            "\n".join(f"    <string>{escape(word)}</string>" for word in _COMMAND),
            [f"    <key>{name}</key><string>{value}</string>" for name, value in pairs],
        )

    def state(self) -> str:
        try:
            return "running" if "state = running" in self._shown() else "stopped"
        except TouchlogError:
            return "stopped"

    def restart(self) -> None:
        self._launchctl("kickstart", "-k", self._target)

    def _shown(self) -> str:
        return self._launchctl("print", self._target)

    @property
    def _target(self) -> str:
        return f"gui/{os.getuid()}/{self.file_name.removesuffix('.plist')}"

    def _start(self) -> None:
        with suppress(TouchlogError):  # until it is gone: bootout returns before the old daemon has stopped
            self._stop()
            for _ in range(100):
                self._launchctl("print", self._target)
                time.sleep(0.2)
        self._launchctl("enable", self._target)
        self._launchctl("bootstrap", f"gui/{os.getuid()}", str(self.path))

    def _stop(self) -> None:
        self._launchctl("bootout", self._target)

    def _launchctl(self, *arguments: str) -> str:
        return _run(
            ["launchctl", *arguments], "run it from a desktop login, or start `touchlog run` yourself"
        )


def manager() -> Manager:
    return Launchd() if sys.platform == "darwin" else Systemd()


def _environment() -> dict[str, str | None]:
    """Every variable that decides where things are, so that the service finds what this shell finds."""
    names = list(_PLACES)
    for adapter in load_registry(load_config()):
        names += [name for place in adapter.spec.places for name in variables(place)]
    with suppress(OSError):
        lines = locations.config_file().read_text(encoding="utf-8", errors="replace").splitlines()
        # Folders in config.yaml may hold variables too. Others in that file may be secrets, and stay out.
        named = [name for line in lines for name in variables(line.partition("#")[0])]
        names += [name for name in named if os.environ.get(name, "").startswith(("/", "~"))]
    values = {name: os.environ.get(name) for name in names}
    return values | {
        "TOUCHLOG_CONFIG": str(locations.config_file()),
        "TOUCHLOG_DB": str(locations.store_file()),
        "TOUCHLOG_SOCKET": str(locations.socket_file()) if os.environ.get("TOUCHLOG_SOCKET") else None,
    }


def _quoted(word: str) -> str:
    """systemd knows JSON's escapes."""
    return json.dumps(word, ensure_ascii=False).replace("%", "%%")


def _run(command: list[str], remedy: str) -> str:
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL
        )
    except OSError:
        raise TouchlogError(f"{command[0]} is not installed", "start `touchlog run` yourself") from None
    if done.returncode:
        cause = done.stderr.strip().partition("\n")[0].rstrip(".")
        raise TouchlogError(f"`{' '.join(command[:3])}` failed: {cause}", remedy)
    return done.stdout
