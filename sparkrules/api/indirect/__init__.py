"""Rules read from another model: a fitted MLlib decision tree's paths, or any model's predictions."""
