"""Each LMS's bulk download, gradebook file and feedback zip."""
