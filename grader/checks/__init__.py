"""Pure functions from traces to points and findings."""
