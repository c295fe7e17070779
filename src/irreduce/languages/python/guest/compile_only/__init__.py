"""The pretend GPU. It needs only Python 3.9.

standalone.py joins these modules into the one file that a report carries. So they import each
other's names only as `from .module import name`, and no two define the same one.
"""
