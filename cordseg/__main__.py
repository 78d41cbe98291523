"""`python -m cordseg` is the `cordseg` command."""

import sys

from cordseg.cli import main

sys.exit(main())
