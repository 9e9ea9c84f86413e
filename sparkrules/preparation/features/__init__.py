"""What rules may test, decided on the sample: which columns and how, and which terms derived from them."""
