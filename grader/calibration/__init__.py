"""Playing the reference in every accepted variant, to find out what can be marked fairly."""
