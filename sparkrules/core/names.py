"""Names that options choose among. They stand apart so that `--help` need not import pyarrow."""

OPS = ("<", "<=", ">", ">=", "==", "!=", "in", "not in", "is null", "is not null")
ORDER_OPS, SET_OPS, NULL_OPS = OPS[:4], OPS[6:8], OPS[8:]
CONFLICTS = ("first", "vote", "weighted", "counts")
OBJECTIVES = ("auto", "errors", "log_loss")
RARE_SHARE = 0.1
"""A positive class under this share of the rows is ranked, unless the user asks otherwise."""
