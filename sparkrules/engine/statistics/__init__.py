"""What a learner can count. Each module holds a `Statistic` and its compiled kernel."""
