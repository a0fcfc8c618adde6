"""Measures burnish design on real tables and on the accelerator model, and prints Markdown."""

import sys

import accelerator
import gpus
import parts
import scalesim_check
import scores
import timing

PARTS: parts.Parts = {
    **scores.PARTS,
    **gpus.PARTS,
    **timing.PARTS,
    **scalesim_check.PARTS,
    **accelerator.PARTS,
}

if __name__ == "__main__":
    sys.exit(parts.main(__doc__, "bench-design", PARTS))
