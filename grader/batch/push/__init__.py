"""Send a class's marks to the LMS: plan the writes, make them, and log them."""
