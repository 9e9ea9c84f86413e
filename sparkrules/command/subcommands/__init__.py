"""A module for each subcommand: its options, and the order of its steps."""
