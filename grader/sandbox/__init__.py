"""Where student code runs, and the stream that leads there."""
