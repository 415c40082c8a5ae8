"""Signals before the service has started. This module is light, so that they are handled from the first moment."""

import os
import signal


def stop_quietly_while_starting() -> None:
    """Nothing has been fetched yet, so there is nothing to drain. As a container's first process it needs a handler."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGINT):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda *_: os._exit(0))
