"""The output folder."""

from collections.abc import Callable
from pathlib import Path

from biowarp.binning.findings import Findings
from biowarp.binning.output.assignments import cami_chunks, table_chunks
from biowarp.binning.output.bin_table import bin_table
from biowarp.binning.output.page import page
from biowarp.binning.stages import Progress
from biowarp.compute.threads import Workers
from biowarp.files.input import FilePath
from biowarp.files.output_folder import open_output_folder

_ASSIGNMENTS = {"assignments.tsv": table_chunks, "assignments.binning": cami_chunks}
_TEXTS = {"bins.tsv": bin_table, "report.html": page}


def write_folder(
    path: FilePath,
    findings: Findings,
    threads: int,
    progress: Progress = lambda stage, done, total: None,
    write_reads: Callable[[Path], None] | None = None,
) -> None:
    done, total = 0, len(_ASSIGNMENTS) * len(findings.outcome.bin_of_fragment)
    with open_output_folder(path, findings.inputs) as folder, Workers(threads) as workers:
        texts = {name: workers.submit(make, findings) for name, make in _TEXTS.items()}
        for name, chunks in _ASSIGNMENTS.items():
            with (folder / name).open("wb") as file:
                for chunk, fragments in chunks(findings, workers):
                    file.write(chunk)
                    done += fragments
                    progress("writing the tables", done, total)
        for name, text in texts.items():
            (folder / name).write_bytes(text.result().encode())
        if write_reads:
            (folder / "reads").mkdir()
            write_reads(folder / "reads")
