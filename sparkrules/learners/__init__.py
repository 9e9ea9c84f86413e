"""Driver loops that turn counts into rules.

Each algorithm has a folder. What they share is in `rules` and `lists`, and `base` wraps them all.
"""
