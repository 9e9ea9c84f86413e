"""Driver loops that turn counts into rules."""
