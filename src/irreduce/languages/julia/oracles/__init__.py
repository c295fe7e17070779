"""Running Julia programs, cold or in a warm worker, and parsing them with the same Julia."""
