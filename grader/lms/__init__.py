"""What each learning management system hands out and takes back. One file per system."""
