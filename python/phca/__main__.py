"""The `phca` command, as the wheel installs it."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the command that `sys.argv` names, and gives its exit status."""
    # Python's own handler would hold Ctrl-C back until the command had ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(["phca", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
