"""The benchmarks of sparkrules. README.md says how to run them."""
