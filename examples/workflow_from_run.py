"""Write the tasks of a finished Snakemake or Nextflow run as a table for `biowarp schedule`.

    python workflow_from_run.py snakemake FOLDER > tasks.csv
    python workflow_from_run.py nextflow TRACE.txt WORK_FOLDER > tasks.csv

A task's parents are those whose files it read. This needs only Python's standard library.
"""

import argparse
import base64
import csv
import json
import re
import shlex
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

STAGING = re.compile(r"^nxf_stage\(\) \{$(.*?)^\}", re.M | re.S)
TASK_FILE = re.compile(r"(?:^|/)([0-9a-f]{2})/([0-9a-f]{30})/(.*)")


@dataclass
class Task:
    name: str
    kind: str
    runtime: str
    reads: dict[str, set[Path]] = field(default_factory=lambda: defaultdict(set))
    """By the key of the task that wrote them."""


def snakemake_tasks(folder: Path) -> dict[str, Task]:
    """Snakemake keeps a record for each output, under the output's name in base 64."""
    records = folder / ".snakemake" / "metadata"
    jobs = defaultdict(dict)
    for path in sorted(filter(Path.is_file, records.rglob("*"))):
        # A name that is too long for one file is cut into folders that start with @.
        encoded = "".join(path.relative_to(records).parts).replace("@", "")
        record = json.loads(path.read_text())
        if record.get("endtime") and record.get("starttime") and not record.get("incomplete"):
            key = repr([record.get(each) for each in ("rule", "job_hash", "input", "shellcmd")])
            jobs[key][PurePosixPath(base64.urlsafe_b64decode(encoded).decode())] = record
    if not jobs:
        sys.exit(f"{records} holds no finished jobs; name the folder in which Snakemake ran")
    writers = {output: key for key, outputs in jobs.items() for output in outputs}
    tasks = {}
    for key, outputs in jobs.items():
        first = outputs[min(outputs)]
        seconds = max(record["endtime"] for record in outputs.values()) - first["starttime"]
        tasks[key] = Task(str(min(outputs)), first["rule"], f"{max(seconds, 0):.3f}")
        for file in map(PurePosixPath, first["input"]):
            writer = next(filter(None, map(writers.get, (file, *file.parents))), key)
            if writer != key:
                tasks[key].reads[writer].add(folder / file)
    return tasks


def nextflow_tasks(trace: Path, work: Path) -> dict[str, Task]:
    """The trace has the times, and each task's .command.run says where its inputs came from."""
    with trace.open(encoding="utf-8-sig", newline="") as lines:
        table = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        if not {"hash", "name", "status", "realtime"} <= set(table.fieldnames or ()):
            sys.exit(f"{trace} needs the fields hash, name, status and realtime, between tabs")
        rows = [row for row in table if row["status"] in ("COMPLETED", "CACHED")]
    names, tasks, folders = Counter(row["name"] for row in rows), {}, {}
    for row in rows:
        found = list(work.glob(f"{row['hash']}*"))
        if len(found) != 1:
            sys.exit(f"{work} has {len(found)} folders for {row['name']} ({row['hash']}), not 1")
        key = f"{found[0].parent.name}/{found[0].name}"
        name = row["name"] if names[row["name"]] == 1 else f"{row['name']} [{row['hash']}]"
        kind = row["name"].partition(" (")[0].rpartition(":")[2]
        runtime = row["realtime"].replace("-", "0")
        runtime += " ms" if runtime.isdigit() else ""  # as with trace.raw
        tasks[key], folders[key] = Task(name, kind, runtime), found[0]
    for key, task in tasks.items():
        for word in staging_words(folders[key] / ".command.run"):
            if (file := TASK_FILE.search(word)) and (writer := f"{file[1]}/{file[2]}") in tasks:
                task.reads[writer].add(folders[writer] / file[3])
        task.reads.pop(key, None)
    return tasks


def staging_words(wrapper: Path) -> list[str]:
    """A process with `exec:` has no wrapper, and one with very many inputs a second file."""
    found = STAGING.search(wrapper.read_text(errors="replace")) if wrapper.exists() else None
    more = wrapper.with_name(".command.stage")
    commands = (found[1] if found else "") + (more.read_text() if more.exists() else "")
    return shlex.split(commands)


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def write_table(tasks: dict[str, Task]) -> None:
    files = {file for task in tasks.values() for each in task.reads.values() for file in each}
    sizes = {file: size_of(file) for file in files}
    if gone := sum(not file.exists() for file in files):
        print(f"{gone} files passed between tasks are gone, and count as empty", file=sys.stderr)
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["task", "kind", "runtime", "parents", "transfer_bytes"])
    for task in tasks.values():
        parents = json.dumps([tasks[key].name for key in task.reads], ensure_ascii=False)
        transfers = ";".join(str(sum(map(sizes.get, each))) for each in task.reads.values())
        table.writerow([task.name, task.kind, task.runtime, parents, transfers])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    managers = parser.add_subparsers(dest="manager", required=True)
    managers.add_parser("snakemake").add_argument("folder", type=Path, help="where it ran")
    nextflow = managers.add_parser("nextflow")
    nextflow.add_argument("trace", type=Path, help="what -with-trace wrote")
    nextflow.add_argument("work", type=Path, help="the work folder")
    given = parser.parse_args()
    try:
        if given.manager == "snakemake":
            write_table(snakemake_tasks(given.folder))
        else:
            write_table(nextflow_tasks(given.trace, given.work))
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
