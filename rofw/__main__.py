"""`python -m rofw` is the `rofw` command."""

from rofw.frontends.cli.main import main

main()
