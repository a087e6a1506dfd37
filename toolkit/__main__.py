"""`python -m tensorsmith`."""

from tensorsmith.cli import main

raise SystemExit(main())
