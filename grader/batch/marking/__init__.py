"""The instructor's overrides, and the final mark that follows from them and a report."""
