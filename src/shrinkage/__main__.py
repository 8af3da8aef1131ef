"""`python -m shrinkage`."""

import sys

from shrinkage.cli import main

sys.exit(main())
