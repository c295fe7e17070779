"""`--reduce-passes`: the pipeline of `opt` is reduced with the module."""
