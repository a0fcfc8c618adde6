"""Rebuilds the shipped policies: records searches on a corpus, and trains on the records."""

import sys

import model_train
import parts
import size_train

PARTS: parts.Parts = {
    **model_train.PARTS,
    **size_train.PARTS,
}

if __name__ == "__main__":
    sys.exit(parts.main(__doc__, "policies", PARTS))
