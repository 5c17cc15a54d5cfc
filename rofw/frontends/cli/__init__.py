"""The command-line interface. Commands import their dependencies lazily to keep `--help` fast."""
