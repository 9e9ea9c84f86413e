"""`sparkrules train` for spark-submit: spark-submit jobs/train.py --help"""

import sys

from sparkrules.command.main import run

if __name__ == "__main__":
    run(["train", *sys.argv[1:]])
