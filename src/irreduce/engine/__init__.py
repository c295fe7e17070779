"""Search, ordering, caching, parallelism and budgets. The engine knows no language."""
