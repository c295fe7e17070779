"""Julia programs, projects and Pluto notebooks, as the user's own JuliaSyntax parses them."""
