"""A warm `opt` or `llc`: each call is a fork of the user's own, stopped just before `main`."""
