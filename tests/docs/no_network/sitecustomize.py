"""Each Python that a page starts imports this, so that an example that needs a download fails on every machine."""

import sys


def refuse_other_hosts(event, arguments):
    if event == "socket.connect" and isinstance(address := arguments[1], tuple):
        if address[0] not in ("127.0.0.1", "::1", "localhost"):
            raise OSError(f"the manual's examples may not use the network, and one tried {address[0]}")


sys.addaudithook(refuse_other_hosts)
