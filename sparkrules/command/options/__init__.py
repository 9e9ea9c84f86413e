"""The options that subcommands share, from the command line or a config file."""
