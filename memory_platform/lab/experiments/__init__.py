"""One module for each experiment. Its `run` takes a bench, and gives a verdict."""
