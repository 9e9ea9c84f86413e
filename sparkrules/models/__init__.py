"""Rules as frozen data, and how the rules that a row meets combine. Knows nothing of training."""
