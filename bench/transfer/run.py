"""Measures what learning carries over to new tasks and inputs, and prints Markdown tables."""

import sys

import finetuning
import learning
import models
import parts
import ptr
import sharing
import sizes

PARTS: parts.Parts = {
    **sharing.PARTS,
    **models.PARTS,
    **finetuning.PARTS,
    **ptr.PARTS,
    **sizes.PARTS,
    **learning.PARTS,
}

if __name__ == "__main__":
    sys.exit(parts.main(__doc__, "bench-transfer", PARTS))
