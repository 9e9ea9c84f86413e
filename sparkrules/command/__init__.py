"""The `sparkrules` command. `main` runs one of `subcommands`, and the rest is what they share."""
