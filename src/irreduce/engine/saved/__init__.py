"""Runs that outlive the process, for `--resume`."""
