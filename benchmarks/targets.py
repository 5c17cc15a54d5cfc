"""Print every target beside its measured figure, as a Markdown table.

Each module in `rows/` has a function `measure_rows`. Name some to run only those:

    python benchmarks/targets.py classic quality
"""

import importlib
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits


def main(names: list[str]) -> None:
    all_names = sorted(path.stem for path in (Path(__file__).parent / "rows").glob("*.py"))
    print("| Work | rofw | Peer | Target | Met |\n|---|---|---|---|---|")
    for name in names or all_names:
        module = importlib.import_module(f"rows.{name}")
        with threadpool_limits(1):
            for row in module.measure_rows():
                verdict = "yes" if row.is_met else "**no**"
                cells = [row.workload, row.measured, row.peer, row.target, verdict]
                print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
