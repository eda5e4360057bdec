"""`python -m pipeline.run EXPERIMENT`: the same as `streamtag run EXPERIMENT`."""

import sys

from pipeline.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
