"""`python -m grader`, for when the `qgrade` script is not on the path."""

from grader.cli.app import main

if __name__ == "__main__":  # a batch's worker processes import this file too
    main()
