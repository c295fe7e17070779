"""Julia scripts, projects, and Pluto and Jupyter notebooks."""
