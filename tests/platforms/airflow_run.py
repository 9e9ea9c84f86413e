"""Runs the DAG once, in the Python of Airflow: airflow_run.py DAY PARAMS_JSON RESULT_FILE [DONE_TASK...]"""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path

from airflow_dag import dag

day, params, result, *taken_as_done = sys.argv[1:]
run = dag.test(
    logical_date=datetime.fromisoformat(day).replace(tzinfo=UTC),
    run_conf=json.loads(params),
    mark_success_pattern="|".join(taken_as_done) or None,
)
tasks = run.get_task_instances()
states = {"run": run.state, **{task.task_id: task.state for task in tasks}}
Path(result).write_text(json.dumps({"states": states, "tries": max(task.try_number for task in tasks)}))
