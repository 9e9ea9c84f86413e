"""Writing results so that a reader finds the old one or the whole new one."""
