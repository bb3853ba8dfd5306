"""Keep the measured programs off the network.

The whole benchmark moves into the namespace, so a client finds its daemon there, and no program's time
includes entering it.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys

_INSIDE = "TOUCHLOG_BENCH_ISOLATED"
_UNSHARE = ["unshare", "--map-root-user", "--net"]
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def isolate():
    """Start this program again with only a loopback interface. Return False where that is not allowed.

    This process stays outside until that one has ended, and with it any server that it has started.
    """
    if os.environ.get(_INSIDE):
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        return True
    try:
        subprocess.run([*_UNSHARE, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        return False
    command = [*_UNSHARE, sys.executable, *sys.orig_argv[1:]]
    with subprocess.Popen(command, env=os.environ | {_INSIDE: "1"}) as inside:
        try:
            sys.exit(inside.wait())
        finally:
            inside.terminate()
