"""Each value becomes a small integer, once; literals test those integers."""
