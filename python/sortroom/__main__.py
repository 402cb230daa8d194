"""The ``sortroom`` command, which is also ``python -m sortroom``."""

import os
import signal
import sys

from ._native import run_command


def main() -> int:
    # Python's handler would hold Ctrl-C back until the command returned, and then print a traceback.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The installed script is preferred, since `-m` would take a `sortroom` in the current folder for this package.
    is_script = os.access(sys.argv[0], os.X_OK) and not sys.argv[0].endswith(".py")
    launcher = [os.path.abspath(sys.argv[0])] if is_script else [sys.executable, "-m", "sortroom"]
    return run_command(["sortroom", *sys.argv[1:]], launcher)


if __name__ == "__main__":
    sys.exit(main())
