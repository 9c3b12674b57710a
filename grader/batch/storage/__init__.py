"""What a class record stores, and how it is kept in the output folder."""
