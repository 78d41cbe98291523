"""`python -m cordseg` is the `cordseg` command."""

import sys

from cordseg.cli import main

if __name__ == "__main__":
    sys.exit(main())
