"""A whole model as one SQL expression."""

from sparkrules.core.errors import InputError
from sparkrules.core.types import FLOATS
from sparkrules.frames.sql.dialects import SqlWriter
from sparkrules.models.model import Model
from sparkrules.models.retyping import fitted_conditions


def model_sql(model: Model, dialect: str, output: str) -> str:
    if output not in (outputs := model.combiner.outputs):
        raise InputError(f"The SQL output is {' or '.join(map(repr, outputs))}, not {output!r}.")
    writer = SqlWriter(dialect)
    rules = fitted_conditions(model, model.inputs)
    tests = [writer.conjunction(rule, model.inputs, model.time_zone) for rule in rules]
    expression = model.combiner.sql(writer, tests, output)
    # A literal such as 1.5 is a decimal in most engines.
    is_float = output == "probability" or (output == "prediction" and model.label_type in FLOATS)
    return writer.cast(expression, "double") if is_float else expression
