"""How a model does on rows: one counting pass, then measures, decay, a gate and a report."""
