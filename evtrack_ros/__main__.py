"""`python -m evtrack_ros` is the `evtrack` command."""

import sys

from evtrack_ros.cli import main

sys.exit(main())
