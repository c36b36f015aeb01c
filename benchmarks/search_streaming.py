"""A database of billions of residues on a GPU: resident, and streamed through little memory."""

import functools
import tempfile
import threading
import time
from pathlib import Path

import cupy
from harness import parser_for, print_table, processor, read_fasta, residues

import biowarp
from biowarp.sequences.database_writer import write_database
from biowarp.sequences.sources import read_sequences


class GpuMemoryWatch(threading.Thread):
    """The most that was in use beyond what was at the start, by the driver's count."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self._before = self._least = cupy.cuda.runtime.memGetInfo()[0]
        self._done = threading.Event()
        self.start()

    def run(self) -> None:
        while not self._done.wait(0.05):
            self._least = min(self._least, cupy.cuda.runtime.memGetInfo()[0])

    def peak_megabytes(self) -> float:
        self._done.set()
        self.join()
        return (self._before - self._least) / 1e6


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--copies", type=int, default=365, help="of the sample")
    parser.add_argument("--queries", type=int, default=300)
    parser.add_argument("--limit", type=int, default=10**9, help="bytes on the GPU")
    parser.add_argument("--max-memory", help="on the host, while streaming")
    arguments = parser.parse_args()
    sample = read_fasta(arguments.sample)
    queries = sample[: arguments.queries]
    biowarp.search(queries[:20], sample, device="cuda", evalue=1e-3)
    biowarp.search(queries[:20], sample, device="cuda", evalue=1000)
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder) / "db").open("w+b") as file:
            write_database([read_sequences(sample)] * arguments.copies, file, folder, "the sample")
        opened = functools.partial(biowarp.Database, path, device="cuda")
        limits = {"max_gpu_memory": arguments.limit, "max_memory": arguments.max_memory}
        rows, results = [], []
        for name, options in (("resident", {}), ("streamed", limits)):
            watch, started = GpuMemoryWatch(), time.perf_counter()
            database = opened(**options)
            loaded = time.perf_counter()
            results.append(database.search(queries))
            seconds = time.perf_counter() - loaded
            rate = residues(queries) * database.residue_count / seconds / 1e12
            figures = f"{loaded - started:.1f}", f"{seconds:.1f}", f"{rate:.2f}"
            rows.append((name, *figures, f"{watch.peak_megabytes():,.0f}"))
            title = f"{database.device}; {processor()}; {database.residue_count:,} residues"
            del database
    print(f"{title}; {len(results[0]):,} hits, identical: {results[0] == results[1]}\n")
    print_table(("database", "seconds to load", "to search", "TCUPS", "MB on the GPU"), *rows)


if __name__ == "__main__":
    main()
