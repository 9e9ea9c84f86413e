"""The `sparkrules` command: a module per subcommand, over `reading` and `writing`."""
