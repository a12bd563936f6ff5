import sys

from redlet.cli import main

sys.exit(main())
