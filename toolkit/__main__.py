"""`python -m tensorsmith`."""

import os
import sys

# Python has put the working folder first, where a `token.py` of the user's would hide its own.
if not sys.flags.safe_path and sys.path[0] == os.getcwd():
    sys.path.append(sys.path.pop(0))

from tensorsmith.cli import main

raise SystemExit(main())
