"""The command line, one module a command. Commands import their work inside `run`, so that help is quick."""
