"""Source rewrites that leave a function nothing but control flow, variables and calls."""
