"""The compiled loops that select and count rows, on the driver and on executors alike."""
