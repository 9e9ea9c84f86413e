"""What the textbook learners are composed of: searches, a judge, pruning, elimination and ordering."""
