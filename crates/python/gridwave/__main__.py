"""`python -m gridwave`, which is the `gridwave` command."""

import sys

from gridwave._command import main

if __name__ == "__main__":
    sys.exit(main())
