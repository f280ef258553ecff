"""`python -m bot` is the `kith` command."""

from init.cli import main

raise SystemExit(main())
