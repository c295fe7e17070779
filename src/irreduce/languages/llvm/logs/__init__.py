"""From a terminal's output to a module that LLVM reads.

transcript (undo what the terminal did) -> statements (tell IR from prose) -> dumps (group it)
-> repair, by way of cuts (close off each function), dominance (keep only real violations) and
declarations (supply what is only used).
"""
