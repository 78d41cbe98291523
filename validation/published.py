"""The command line with `--method published` added, for the scorers' `--command`."""

import sys

from cordseg.cli import main

if __name__ == "__main__":
    sys.exit(main([*sys.argv[1:], "--method", "published"]))
