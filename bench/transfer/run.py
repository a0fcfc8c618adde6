"""Measures what learning carries over to new tasks and inputs, and prints Markdown tables."""

import sys

import parts

PARTS: parts.Parts = {
}

if __name__ == "__main__":
    sys.exit(parts.main(__doc__, "bench-transfer", PARTS))
