"""The `rushlight` command."""

import signal
import sys

from rushlight import _native


def main() -> int:
    # Python's handler would wait until the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["rushlight", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
