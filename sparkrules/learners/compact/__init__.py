"""CompactRules: iterated local search on a decision list, with simulated annealing's rule of acceptance.

It minimises `errors + sum(cost[column])` over the comparisons in the list; `search.objective` gives the cost.
See Lourenço, Martin and Stützle, "Iterated Local Search" (2003).
"""
