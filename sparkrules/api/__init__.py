"""What users call: thin classes and functions over the layers below."""
