"""One reader for each kind of message. A reader turns output into failures."""
