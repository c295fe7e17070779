"""Runs Python programs in the user's own interpreter."""
