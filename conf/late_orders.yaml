# One file for a model's whole life: sparkrules train --config conf/late_orders.yaml
#
# A key is any option of `sparkrules COMMAND --help`, without its dashes. The command line wins over this
# file, and a command's section over the top level. Relative paths start at the working directory.

# Top-level keys serve every command that has them.
model: models/late_orders
input: data/orders.csv # or `table: sales.orders`
# date_order: dmy      # where a CSV file's 01/02/2026 could be either

train:
  where: day < '2026-03-01'
  label: late
  exclude: [order_id] # ids, and anything known only after the outcome
  algorithm: compact # or ripper, cn2, c45rules, covering
  max_rules: 20
  max_conditions: 4
  overwrite: true # adds a version, and deletes nothing
  # target: yes         # learn rules for this class alone...
  # min_precision: 0.6  # ...each at least this precise
  # class_weight: {yes: 5, no: 1}

evaluate:
  where: day >= '2026-03-01'
  json: results/late_orders.json
  report: results/late_orders.html
  min_accuracy: 0.8 # under it, the exit code is 3

predict:
  output: results/scored.csv # or `output_table: sales.scored`
  keep: [order_id]
  explain: true
  overwrite: true
