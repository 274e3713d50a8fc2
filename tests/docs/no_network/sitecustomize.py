"""Each Python that a page starts imports this, so that an example that needs a download fails on every machine."""

import sys


def refuse_other_hosts(event, arguments):
    is_internet = event == "socket.connect" and isinstance(arguments[1], tuple)
    if is_internet and (host := arguments[1][0]) not in ("127.0.0.1", "::1", "localhost"):
        raise OSError(f"the manual's examples may not use the network, and one tried {host}")


sys.addaudithook(refuse_other_hosts)
