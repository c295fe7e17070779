"""Source languages: programs that are reduced by editing spans of their own text."""
