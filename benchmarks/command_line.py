"""The CSV reader beside pandas, and the commands. With the argument "job", only a job's."""

import contextlib
import csv
import io
import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import median_seconds, peak_megabytes, seconds
from examples.tables import CREDITS, load_table
from iwal_exact._cli import main as command
from iwal_exact._sheets import CsvSettings, TypedTable, read_table


def read(path: Path) -> None:
    table = TypedTable(read_table(path, ["label"], CsvSettings()), CsvSettings())
    table.labels("label")
    table.features(["label"])


def quietly(*arguments: str) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        if command(arguments):
            raise SystemExit(f"failed: {arguments}")


def files(rows: int) -> dict[str, str]:
    X = np.random.default_rng(0).random((rows, 9)).round(6)
    frame = pd.DataFrame(X).add_prefix("x").assign(label=X[:, 0] > 0.5)
    gaps = frame.assign(x1=frame.x1.mask(frame.x2 < 0.1), label=frame.label.astype(str))
    return {
        "plain": frame.to_csv(index=False),
        "quotes and gaps": gaps.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC),
        "small whole numbers": (frame * 50)
        .astype(int)
        .assign(label=frame.label)
        .to_csv(index=False),
    }


def reading(path: Path) -> None:
    for name, text in files(200_000).items():
        path.write_text(text)
        ours = median_seconds(partial(read, path), 3)
        peer = median_seconds(partial(pd.read_csv, path), 3)
        print(
            f"read 200,000 x 10 cells, {name} ({len(text) / 1e6:.0f} MB): {ours:.2f} s, "
            f"{ours / peer:.1f}x pandas.read_csv, {peak_megabytes(partial(read, path)):.0f} MB"
        )


def long_label(path: Path) -> None:
    for length in (1, 1, 5000):  # the first run loads the kernels
        labels = ["z" * length, *["no", "yes"] * 10_000]
        pd.DataFrame({"x": np.arange(len(labels)) % 7, "label": labels}).to_csv(path, index=False)
        arguments = "run", str(path), "--label", "label", "--depth", "1", "--seeds", "1"
        megabytes = peak_megabytes(partial(quietly, *arguments))
        print(f"run on 20,001 rows, one label of {length:,} characters: {megabytes:.0f} MB")


def process(*arguments: object) -> tuple[float, float]:
    """The wall and CPU time of Python with those arguments, start-up included."""
    words, before = [sys.executable, *map(str, arguments)], sum(os.times()[2:4])
    wall = seconds(partial(subprocess.run, words, check=True, capture_output=True))
    return wall, sum(os.times()[2:4]) - before


def job(path: Path) -> None:
    frame, y = load_table("adult")
    frame.to_csv(path, index_label="case")
    file, sheet = path.with_name("adult.iwal"), path.with_name("batch.csv")
    ours, times = partial(process, "-m", "iwal_exact"), {}
    options = "--id", "case", "--depth", 2, "--tolerance", 0.01, "--seed", 0
    ours("start", path, "--job", file, "--classes", *sorted(set(y)), *options)
    for _ in range(5):  # the first two rounds fill the cache
        found = {"ask": ours("ask", file, 100, "--output", sheet)}
        batch = pd.read_csv(sheet)
        batch.assign(label=np.asarray(y)[batch["id"]]).to_csv(sheet, index=False)
        found |= {"tell": ours("tell", file, sheet), "status": ours("status", file)}
        found["pandas"] = process("-c", f"import pandas; pandas.read_csv({str(path)!r})")
        for name, pair in found.items():
            times.setdefault(name, []).append(pair)
    medians = {n: list(map(statistics.median, zip(*t[2:], strict=True))) for n, t in times.items()}
    for name, (wall, cpu) in medians.items():
        ratio = cpu / medians["pandas"][1]
        print(f"{name} on adult: {wall:.2f} s, {cpu:.2f} s of CPU, {ratio:.1f}x a pandas process")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        job(path)
        if sys.argv[1:] == ["job"]:
            return
        reading(path)
        long_label(path)
        quietly("demo", "--seeds", "1")
        print(f"demo: {seconds(partial(quietly, 'demo')):.2f} s")
        for name in CREDITS:
            frame, y = load_table(name)
            frame.assign(label=y).to_csv(path, index=False)
            elapsed = seconds(partial(quietly, "run", str(path), "--label", "label"))
            print(f"run {name} ({len(y):,} rows): {elapsed:.2f} s")


if __name__ == "__main__":
    main()
