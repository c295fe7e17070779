"""Takes what the failure needs from installed packages, until only the tools are imported."""
