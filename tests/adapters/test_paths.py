"""Every spelling of a Windows path becomes the one that the session's folder uses."""

import pytest

from touchlog_adapters.paths import absolute


@pytest.mark.parametrize(
    ("path", "cwd", "expected"),
    [
        ("/d/src/a.py", "D:/src", "D:/src/a.py"),
        ("/mnt/d/src/a.py", r"C:\Users", "D:/src/a.py"),
        ("/cygdrive/d", "C:/Users", "D:/"),
        ("/tmp/a.py", "D:/src", "/tmp/a.py"),
        ("/d/src/a.py", "/home/dev", "/d/src/a.py"),
        (r"d:\src\..\a.py", None, "D:/a.py"),
        ("file:///d%3A/src/a.py", None, "D:/src/a.py"),
        (r"\\?\D:\src\a.py", None, "D:/src/a.py"),
        ("//?/D:/src/a.py", None, "D:/src/a.py"),
        (r"lib\a.py", r"\\?\D:\src", "D:/src/lib/a.py"),
        (r"\\?\UNC\server\share\a.py", None, "//server/share/a.py"),
        (r"lib\a.py", "//server/share", "//server/share/lib/a.py"),
        (r"\\wsl$\Ubuntu\home\dev\a.py", "D:/src", "/home/dev/a.py"),
        (r"\\?\UNC\wsl.localhost\Ubuntu\home\dev", None, "/home/dev"),
        ("a.py", r"\\wsl.localhost\Debian\srv", "/srv/a.py"),
        (r"D:\src\a.py", "/mnt/d/src", "/mnt/d/src/a.py"),
        ("a.py", "/mnt/d/src", "/mnt/d/src/a.py"),
    ],
)
def test_spellings_of_one_file(path, cwd, expected):
    assert absolute(path, cwd) == expected
