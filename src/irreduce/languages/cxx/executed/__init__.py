"""For a check that runs the program and judges what it prints."""
