"""`python -m gbnf_lab`."""

from gbnf_lab.cli.main import main

main()
