"""`sparkrules evaluate` for spark-submit: spark-submit jobs/evaluate.py --help"""

import sys

from sparkrules.command.main import run

if __name__ == "__main__":
    run(["evaluate", *sys.argv[1:]])
