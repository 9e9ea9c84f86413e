"""`sparkrules evaluate`"""

from dataclasses import replace
from typing import Any

import click

from sparkrules.command.failures import GateFailed
from sparkrules.command.models import MODEL_HELP, class_value, needs_of, open_model
from sparkrules.command.options.shared import input_options, run_options, take_cluster, take_source
from sparkrules.command.session import spark_session
from sparkrules.io.local_files import check_writable, write_text
from sparkrules.io.writing.overlap import refuse_overlap

_SHARE = click.FloatRange(0, 1)
_NEED_LABEL = (
    "min_accuracy",
    "min_precision",
    "min_recall",
    "min_auc",
    "min_average_precision",
    "min_ks",
    "max_log_loss",
    "max_brier",
)
_THRESHOLDS = (*_NEED_LABEL, "max_decayed")


@click.command()
@click.option("--model", required=True, metavar="DIR", help=MODEL_HELP)
@click.option("--baseline", metavar="DIR", help="A model to compare with, such as the live one.")
@click.option("--weight", metavar="COLUMN", help="A column that says how much each row matters.")
@click.option("--value", metavar="COLUMN", help="A column, such as an amount, to total beside the counts.")
@click.option("--alert-cost", type=click.FloatRange(0), metavar="COST", help="Adds each cut's net saving.")
@click.option("--json", metavar="FILE", help="Also write the results as JSON; with -, print only that.")
@click.option("--report", metavar="FILE.html", help="Also write a self-contained HTML report.")
@click.option("--target", metavar="CLASS", help="The class that --min-precision and --min-recall judge.")
@click.option("--min-accuracy", type=_SHARE, metavar="SHARE", help="Exit with 3 under this accuracy.")
@click.option("--min-precision", type=_SHARE, metavar="SHARE", help="Exit with 3 under this precision.")
@click.option("--min-recall", type=_SHARE, metavar="SHARE", help="Exit with 3 under this recall.")
@click.option("--min-auc", type=_SHARE, metavar="SHARE", help="Exit with 3 under this AUC.")
@click.option("--min-average-precision", type=_SHARE, metavar="SHARE", help="Exit with 3 under this.")
@click.option("--min-ks", type=_SHARE, metavar="SHARE", help="Exit with 3 under this KS statistic.")
@click.option(
    "--max-log-loss", type=click.FloatRange(0), metavar="NATS", help="Exit with 3 over this log loss."
)
@click.option("--max-brier", type=_SHARE, metavar="SHARE", help="Exit with 3 over this Brier score.")
@click.option(
    "--max-decayed", type=click.IntRange(0), metavar="N", help="Exit with 3 if more rules have decayed."
)
@input_options
@run_options
def evaluate(model: str, baseline: str | None, json: str | None, report: str | None, **options: Any) -> None:
    """Measure a model and each of its rules on a table."""
    cluster, source = take_cluster(options), take_source(options)
    json_file = None if json == "-" else json
    for file, ending in ((report, ".html"), (json_file, ".json")):
        if not file:
            continue
        refuse_overlap(file, "input", [source.input])
        refuse_overlap(file, "model", [model, baseline])
        check_writable(file, ending)
    if json_file:
        refuse_overlap(json_file, "report", [report])
    with spark_session(cluster, source) as spark:
        from sparkrules.io.reading.tables import read

        rules = open_model(model, spark)
        live = open_model(baseline, spark) if baseline else None
        target = options["target"] and class_value(options["target"], rules.label_type, "--target")
        needs = needs_of(rules, live)
        judged = any(options[name] is not None for name in _NEED_LABEL)
        asked = filter(None, (options["weight"], options["value"], rules.label if judged else None))
        rows = read(spark, source, replace(needs, required=(*needs.required, *asked)))
        evaluation = rules.evaluate(rows, options["weight"], options["value"], live, options["alert_cost"])
    print(evaluation.to_json() if json == "-" else evaluation)
    if json_file:
        write_text(json_file, evaluation.to_json())
    if report:
        write_text(report, evaluation.to_html())
    if reasons := evaluation.failures(target=target, **{name: options[name] for name in _THRESHOLDS}):
        raise GateFailed(" ".join(reasons))
