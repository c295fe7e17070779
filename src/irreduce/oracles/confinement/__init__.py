"""Keeps what a call writes from the user's files. docs/confinement.md gives the rules.

Most of this runs in the supervisor, which every worker waits for, so it imports little.
"""
