"""Picks the language and the oracle for an input, and wires them to the engine."""
