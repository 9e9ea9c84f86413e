"""The steps that learners share: finding a literal, editing a rule, and tuning a list."""
