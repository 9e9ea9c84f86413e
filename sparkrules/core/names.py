"""Names that options choose among. They stand apart so that `--help` need not import pyarrow."""

OPS = ("<", "<=", ">", ">=", "==", "!=", "in", "not in", "is null", "is not null")
ORDER_OPS, SET_OPS, NULL_OPS = OPS[:4], OPS[6:8], OPS[8:]
CONFLICTS = ("first", "vote", "weighted", "counts")
