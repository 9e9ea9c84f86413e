import re
import sys

from tests.platforms.environments import CHECKOUT
from tests.platforms.processes import isolated, run


def test_the_demo_credits_its_data_prints_rules_and_scores_held_out_rows(tmp_path):
    done = run(sys.executable, CHECKOUT / "jobs/demo.py", cwd=tmp_path, env=isolated())
    assert "Warning" not in done.stderr
    printed = done.stdout
    assert "Kristen Gorman" in printed
    assert re.search(r"IF .* THEN .*(Adelie|Chinstrap|Gentoo)", printed)
    assert re.search(r"species\|prediction\|probability\|", printed)
    assert not list(tmp_path.iterdir())


def test_missing_java_gets_one_line_on_how_to_install_it(tmp_path):
    done = run(
        "make", "--silent", "demo", cwd=CHECKOUT, env=isolated(JAVA_HOME=tmp_path, MAKEFLAGS=""), expect=2
    )
    (line,) = (line for line in done.stderr.splitlines() if not line.startswith("make"))
    assert "Spark needs Java" in line and "apt-get install" in line
