"""`python -m gradwire.viz.cli`, for when the `gradwire` script is not on PATH."""

from . import main

raise SystemExit(main())
