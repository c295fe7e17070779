"""One folder for each language. Only registry.py imports them."""
