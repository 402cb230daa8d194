"""The ``sortroom`` command, which is also ``python -m sortroom``."""

import signal
import sys

from ._native import run_command


def main() -> int:
    # Python's handler would hold Ctrl-C back until the command returned, and then print a traceback.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(["sortroom", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
