"""The side of the frame protocol that builds Spark queries."""
