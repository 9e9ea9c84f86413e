"""`sparkrules publish` for spark-submit: spark-submit jobs/publish.py --help"""

import sys

from sparkrules.command.main import run

if __name__ == "__main__":
    run(["publish", *sys.argv[1:]])
