"""`python -m biowarp`."""

from biowarp.cli import main

main()
