"""The student's kit: a handout, a skeleton and the public half of an assignment."""
