"""The exported SQL, run by a real PostgreSQL that these tests start and stop."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from tests.model import generators as g
from tests.platforms.processes import free_port

ROWS = g.random_rows(seed=1)
TYPES = {
    "string": "text",
    "tinyint": "smallint",
    "float": "real",
    "double": "double precision",
    "timestamp": "timestamptz",
    "timestamp_ntz": "timestamp",
    "duration": "interval",
    "binary": "bytea",
}
# PostgreSQL refuses to run as root. Debian's package makes this user.
OWNER = "postgres" if os.geteuid() == 0 else None


def run(program, *arguments, folder):
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    path = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *debian]))
    assert path, "PostgreSQL is not installed. `make test-platforms` installs it."
    subprocess.run(
        [path, *map(str, arguments)], check=True, cwd=folder, user=OWNER, stdout=subprocess.DEVNULL
    )


@pytest.fixture(scope="module")
def server():
    # Not under pytest's temporary folder, which other users cannot enter.
    with tempfile.TemporaryDirectory() as folder:
        data, password_file = f"{folder}/data", Path(folder, "password")
        password, port = secrets.token_hex(), free_port()
        password_file.write_text(password)
        if OWNER:
            shutil.chown(folder, OWNER)
            shutil.chown(password_file, OWNER)
        login = ["--username=rules", f"--pwfile={password_file}", "--auth=scram-sha-256"]
        run("initdb", data, *login, "--encoding=UTF8", "--no-locale", "--no-sync", folder=folder)
        options = f"-h 127.0.0.1 -p {port} -k '' -c jit=off -c timezone=Asia/Kolkata"
        run("pg_ctl", "start", "-D", data, "-l", f"{folder}/log", "-o", options, folder=folder)
        try:
            yield {
                "host": "127.0.0.1",
                "port": port,
                "user": "rules",
                "password": password,
                "dbname": "postgres",
            }
        finally:
            run("pg_ctl", "stop", "-D", data, "-m", "immediate", folder=folder)


@pytest.fixture(scope="module")
def postgres(server):
    columns = [f"{g.double_quoted(name)} {TYPES.get(kind, kind)}" for name, kind in g.COLUMNS.items()]
    with psycopg.connect(**server, autocommit=True) as connection:
        connection.execute('CREATE TYPE buyer AS (country text, "age (years)" int)')
        connection.execute(
            f"CREATE TABLE t (n bigint, {', '.join(columns)}, {g.double_quoted(g.STRUCT)} buyer)"
        )
        with connection.cursor().copy("COPY t FROM STDIN") as copy:
            for row in ROWS:
                *values, struct = row.values()
                copy.write_row([*values, struct and tuple(struct.values())])
        yield connection


@pytest.mark.parametrize("seed", range(72))
def test_postgres_agrees_with_the_rules_row_for_row(postgres, seed):
    model = g.random_model(seed)
    assert postgres.execute(g.select_probability(model, "postgres")).fetchall() == g.probabilities(
        model, ROWS
    )
    assert postgres.execute(g.select_both(model, "postgres")).fetchall() == g.expected(model, ROWS)


@pytest.mark.parametrize("zone", g.ZONES)
def test_postgres_works_out_each_term(postgres, zone):
    model = g.model_of_every_term(zone)
    expected = [(sum(rule.points for rule in g.rules_met(model, row)),) for row in ROWS]
    assert postgres.execute(g.select_points(model, "postgres")).fetchall() == expected


@pytest.mark.parametrize("conflicts", g.CONFLICTS)
def test_postgres_runs_a_thousand_rules(postgres, conflicts):
    model = g.random_model(0, rules=1000, conflicts=conflicts, conditions=(3, 3))
    assert postgres.execute(g.select_both(model, "postgres")).fetchall() == g.expected(model, ROWS)
