"""Ready-made homework: the robot's grid, first settings for other worlds, and other courses'."""
