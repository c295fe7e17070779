"""One file for each compiler that Python programs call.

The user's interpreter imports these too, so they need only Python 3.9 and import relatively. Their
pretend devices are in guest/compile_only/, which a report carries as one file.
"""
