"""The algorithms alone. Each `learn` turns counts into a `RuleList`, and sees no DataFrame."""
