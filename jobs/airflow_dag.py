"""Retrains every week: train, evaluate on later rows, publish if the gate passes, score.

Copy this file to Airflow's DAG folder and set `PARAMS`. docs/airflow.md explains the windows.
"""

from datetime import datetime, timedelta
from typing import Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG, Variable
from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowSkipException

PARAMS = {
    "jobs": "/opt/sparkrules/jobs",
    "input": "/data/orders.parquet",
    "date_column": "day",
    "label": "late",
    "models": "/data/models/late",
    "scores": "/data/scores/late",
    "training_days": 90,
    "period_days": 7,
    "min_accuracy": 0.8,
}
BAD_INPUT, GATE_FAILED = 2, 3


class RulesJob(SparkSubmitOperator):
    """One of the scripts in jobs/. It is retried only where a retry could help."""

    def __init__(self, *, job: str, arguments: list[str], **options: Any) -> None:
        script = "{{ params.jobs }}/" + f"{job}.py"
        super().__init__(application=script, application_args=arguments, name=f"sparkrules {job}", **options)

    def execute(self, context: Any) -> Any:
        try:
            return super().execute(context)
        except AirflowException as error:
            if not any(f"Error code is: {code}." in str(error) for code in (BAD_INPUT, GATE_FAILED)):
                raise
            raise AirflowFailException(str(error).splitlines()[-1]) from None


def run_day(run: Any) -> str:
    """A run started by hand may have no logical date."""
    return f"{run.logical_date or run.run_after:%Y-%m-%d}"


def rows(start: str, end: str) -> list[str]:
    """The input from `start` days before the run's day until `end` days before it. Both are Jinja."""
    first, after = ("{{ macros.ds_add(run_day(dag_run), -(" + days + ")) }}" for days in (start, end))
    day = "`{{ params.date_column }}`"
    return ["{{ params.input }}", "--where", f"{day} >= '{first}' AND {day} < '{after}'"]


def skip_if_outdated(context: Any) -> None:
    """A backfill or a late retry must not replace a later day's model."""
    key, day = f"sparkrules_published:{context['params']['models']}", run_day(context["dag_run"])
    if day < (latest := Variable.get(key, default=day)):
        raise AirflowSkipException(f"The model of {latest} stays live.")
    Variable.set(key, day)


PERIOD = "params.period_days"
CANDIDATE = "{{ params.models }}/candidates/{{ run_day(dag_run) }}"

with DAG(
    "sparkrules_retrain",
    schedule="@weekly",
    start_date=datetime(2026, 1, 1),
    catchup=False,
    max_active_runs=1,
    params=PARAMS,
    user_defined_macros={"run_day": run_day},
    default_args={
        "conn_id": "spark_default",
        "retries": 2,
        "retry_delay": timedelta(minutes=5),
        # Each job is safe to start again. Left on, this refuses YARN's cluster mode before submitting.
        "durable": False,
    },
) as dag:
    train = RulesJob(
        task_id="train",
        job="train",
        arguments=[
            *rows(f"2 * {PERIOD} + params.training_days", f"2 * {PERIOD}"),
            "--label={{ params.label }}",
            "--exclude={{ params.date_column }}",
            f"--model={CANDIDATE}",
            "--overwrite",
        ],
    )
    gate = RulesJob(
        task_id="gate",
        job="evaluate",
        arguments=[
            *rows(f"2 * {PERIOD}", PERIOD),
            f"--model={CANDIDATE}",
            "--min-accuracy={{ params.min_accuracy }}",
        ],
    )
    publish = RulesJob(
        task_id="publish",
        job="publish",
        arguments=[f"--model={CANDIDATE}", "--to={{ params.models }}/live"],
        pre_execute=skip_if_outdated,
    )
    # With the day's own model and not the live one, so that a later rerun gives the same scores.
    score = RulesJob(
        task_id="score",
        job="predict",
        arguments=[
            *rows(PERIOD, "0"),
            f"--model={CANDIDATE}",
            "--output={{ params.scores }}/run_day={{ run_day(dag_run) }}",
            "--overwrite",
        ],
        trigger_rule="none_failed",
    )
    train >> gate >> publish >> score
