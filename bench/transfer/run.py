"""Measures what learning carries over to new tasks and inputs, and prints Markdown tables."""

import sys

import finetuning
import models
import learning
import parts
import sizes

PARTS: parts.Parts = {
    **models.PARTS,
    **finetuning.PARTS,
    **sizes.PARTS,
    **learning.PARTS,
}

if __name__ == "__main__":
    sys.exit(parts.main(__doc__, "bench-transfer", PARTS))
