"""Keeps the meaning of a failing numeric comparison, such as `assert_allclose(kernel(x), f(x))`.

Almost any edit to one side makes it differ from the other, so "it still fails" says nothing, and
an error of the right size says little. The search therefore runs candidates that print what the
two sides hold, and accepts two kinds of step:

1. One edit, outside the code that only one side runs, that changes the values of both sides and
   leaves the error at about its size. That is how inputs shrink.
2. Edits that leave the values of both sides as they were, bit for bit.

A side's own code is never rewritten, since on a small input `range(n - 1)` and `range(1)` give the
same values, but only one shows the bug. It may lose what has no effect, and then the inputs are
settled: a loop over a remainder that was idle for 64 elements would be missed for 2.
"""
