"""A disk that is really small: a tmpfs in a namespace of the command's own."""

import shutil
import subprocess

import pytest

from tests.support.home import TOUCHLOG

_SCRIPT = """folder=$1 size=$2 && shift 2
cp -a "$folder" "$folder.moved" && mount -t tmpfs -o "size=$size" tmpfs "$folder" || exit 77
cp -a "$folder.moved/." "$folder" && rm -r "$folder.moved" || exit 78
"$@"; code=$?
cp -a "$folder" "$folder.moved" && exit $code"""


def run_on_small_disk(home, free, *arguments):
    """Run touchlog with about `free` bytes left on the store's disk. What it did to the store stays."""
    folder, confine = home.store.parent, ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*confine, "true"], capture_output=True).returncode:
        pytest.skip("no user namespaces")
    size = free + sum(file.stat().st_size + 4096 for file in folder.rglob("*"))
    command = [*confine, "sh", "-c", _SCRIPT, "-", folder, str(size), *TOUCHLOG, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=60)
    if done.returncode == 77:
        pytest.skip("cannot mount a tmpfs")
    shutil.rmtree(folder)
    folder.with_name(f"{folder.name}.moved").rename(folder)
    return done
