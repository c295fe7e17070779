"""Python programs, projects and notebooks."""
