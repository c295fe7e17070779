"""Python scripts, projects and notebooks, run in the user's own interpreter."""
