"""Code that runs inside the user's interpreter: Python 3.9 or later, and no irreduce."""
