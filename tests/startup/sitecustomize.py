"""Blocks the network, and turns our own warnings into errors, in each Python process that a test starts.

`tests.plugin` puts this folder on PYTHONPATH, so Python imports this file at start-up. Libraries that open
their sockets in C, such as GDAL and libpq, are not covered.
"""

import atexit
import gc
import ipaddress
import os
import select
import socket
import time
import warnings
from functools import partial

OUR_MODULES = r"(yieldops|flows|tasks|db)(\.|$)"


class NetworkBlockedError(RuntimeError):
    """Not an OSError, which the code under test would take for an outage and retry."""


def is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host in (None, "", "localhost", socket.gethostname())
    return address.is_loopback or address.is_unspecified


def _check(host):
    if not is_local(host):
        raise NetworkBlockedError(f"tests may reach only loopback and Unix sockets, not {host}")


def _guarded(connect):
    def guarded_connect(self, address):
        # Connecting a UDP socket sends nothing. Dask does so to learn this machine's address.
        if self.family != socket.AF_UNIX and self.type == socket.SOCK_STREAM:
            _check(address[0])
        return connect(self, address)

    return guarded_connect


def _guarded_getaddrinfo(host, *args, getaddrinfo=socket.getaddrinfo, **kwargs):
    _check(host)
    return getaddrinfo(host, *args, **kwargs)


socket.socket.connect = _guarded(socket.socket.connect)
socket.socket.connect_ex = _guarded(socket.socket.connect_ex)
socket.getaddrinfo = _guarded_getaddrinfo

# A ResourceWarning is left out: it names whichever module runs when the garbage is collected.
for category in (UserWarning, RuntimeWarning, DeprecationWarning, PendingDeprecationWarning, FutureWarning):
    warnings.filterwarnings("error", category=category, module=OUR_MODULES)

# Under libfaketime 0.9.10, the system call behind `time.sleep` fails.
if "FAKETIME_TIMESTAMP_FILE" in os.environ:
    time.sleep = partial(select.select, [], [], [])

# The suite starts hundreds of short commands, which would spend much of their time collecting garbage.
gc.set_threshold(200_000)
atexit.register(gc.freeze)
