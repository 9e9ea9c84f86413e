"""`sparkrules predict` for spark-submit: spark-submit jobs/predict.py --help"""

import sys

from sparkrules.command.main import run

if __name__ == "__main__":
    run(["predict", *sys.argv[1:]])
