"""Rules and everything done with them once learned. Knows nothing of training."""
