"""`python -m grader`, for when the `qgrade` script is not on the path."""

import sys
from pathlib import Path

# Python looks in the working folder first, where a student's reference.py would hide our package.
if (here := Path.cwd().resolve()) != Path(__file__).resolve().parent.parent:
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]

from grader.cli.app import main

if __name__ == "__main__":  # a batch's worker processes import this file too
    main()
