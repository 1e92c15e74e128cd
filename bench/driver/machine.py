"""Confines this process, and so every job that it starts, to two cores and to loopback."""
import ctypes
import fcntl
import os
import socket
import struct
from pathlib import Path

from .peers import Failure

CLONE_NEWUSER, CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x10000000, 0x40000000, 0x8914, 1


def keep_to_two_cores():
    """The first two CPUs that are not threads of one core."""
    cores = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else cpu, cpu)
    if len(cores) < 2:
        raise Failure("the race needs two cores")
    os.sched_setaffinity(0, list(cores.values())[:2])


def leave_the_network():
    """Enters a network namespace with loopback alone. Returns False where that is not allowed."""
    unshare, user, group = ctypes.CDLL(None).unshare, os.geteuid(), os.getegid()
    if unshare(CLONE_NEWNET) != 0:
        if unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0:
            return False
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            Path("/proc/self", name).write_text(text)
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    return True
