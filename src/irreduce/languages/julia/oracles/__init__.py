"""Running Julia programs, cold or in a warm server, and parsing them with the same Julia."""
