"""What every layer shares: errors, column types and values, conditions and rules, measures."""
