import argparse
import sys
from collections import Counter

from .lots import BadFile, read_lots


def _fail(error):
    print(error, file=sys.stderr)
    return 1


def stock(argv=None):
    parser = argparse.ArgumentParser(prog="seedbank-stock")
    parser.add_argument("file")
    args = parser.parse_args(argv)
    try:
        lots = read_lots(args.file)
    except BadFile as error:
        return _fail(error)
    grams = Counter()
    for lot in lots:
        grams[lot.species] += lot.grams
    for species in sorted(grams):
        print(f"{species} {grams[species]} g")
    return 0
