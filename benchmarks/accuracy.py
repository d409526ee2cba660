"""`auto` against its accuracy targets.

Usage: python -m benchmarks.accuracy [ideal_line] [faulty_arrays] [geometries] [wideband]
                                     [responses] [near_field] [tracks] [SEED]
Without a part it runs them all.
"""

import sys

from benchmarks import (
    faulty_arrays,
    geometries,
    ideal_line,
    near_field,
    responses,
    tracks,
    wideband,
)

PARTS = {
    "ideal_line": ideal_line.main,
    "faulty_arrays": faulty_arrays.main,
    "geometries": geometries.main,
    "responses": responses.main,
    "near_field": near_field.main,
    "wideband": wideband.main,
    "tracks": tracks.main,
}

if __name__ == "__main__":
    seed = next((int(word) for word in sys.argv[1:] if word.isdigit()), 7)
    chosen = [word for word in sys.argv[1:] if not word.isdigit()] or list(PARTS)
    if not set(chosen) <= set(PARTS):
        sys.exit(__doc__)
    for name in chosen:
        PARTS[name](seed)
