"""Ready-made homework: the robot's grid, and good first settings for other worlds."""
