"""The autograder: files -> submission -> sandbox -> traces -> checks -> report."""
