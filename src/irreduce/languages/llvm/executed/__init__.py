"""Modules that the check runs, where an edit must leave a program that is well defined."""
