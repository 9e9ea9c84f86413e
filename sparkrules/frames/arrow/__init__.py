"""The side of the frame protocol that works in this process, on Arrow and numpy arrays."""
