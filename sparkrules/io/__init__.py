"""Reading and writing the command's files and tables."""
