"""One module a section. Each has a docstring, which is its heading, and `run(context)`, which yields figures."""
