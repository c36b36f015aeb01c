"""Small workflows, and a check of schedules that shares no code with the scheduler."""

import csv
import io
import itertools
import random

import pytest

MACHINES = [("slow", 0.5, 50, 0.04), ("plain", 1, 100, 0.09), ("fast", 3, 500, 0.4)]


def random_tasks(count, seed=0):
    """Rows of task, run time, parents and output bytes. A quarter take no time."""
    draw = random.Random(seed)
    rows = [
        (
            f"t{task}",
            0 if task % 4 == 3 else round(draw.uniform(5, 100), 2),
            sorted({f"t{draw.randrange(task)}" for _ in range(task and draw.randrange(3))}),
            draw.randrange(10**9),
        )
        for task in range(count)
    ]
    draw.shuffle(rows)
    return rows


def write_inputs(folder, tasks, machines=MACHINES):
    tables = {
        "tasks.csv": [
            ("task", "runtime", "parents", "output_bytes"),
            *((task, time, ";".join(parents), size) for task, time, parents, size in tasks),
        ],
        "machines.csv": [("name", "speed", "bandwidth_mb_s", "price_per_hour"), *machines],
    }
    for name, rows in tables.items():
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    return [folder / name for name in tables]


def slots_in(text):
    header, *rows = csv.reader(io.StringIO(text))
    assert header == ["task", "machine", "start", "end"]
    return [(task, machine, float(start), float(end)) for task, machine, start, end in rows]


def checked_measures(slots, tasks, machines=MACHINES):
    """The makespan, cost and imbalance of a schedule, which must be possible in its rows' order."""
    assert sorted(slot[0] for slot in slots) == sorted(task[0] for task in tasks)
    task_of, machine_of = ({row[0]: row for row in rows} for rows in (tasks, machines))
    done = {}
    for task, machine, start, end in slots:
        _, runtime, parents, _ = task_of[task]
        assert start >= 0
        assert end - start == pytest.approx(runtime / machine_of[machine][1], abs=1e-9)
        for parent in parents:
            source, ended = done[parent]
            bandwidth = 1e6 * min(machine_of[source][2], machine_of[machine][2])
            transfer = 0 if source == machine else task_of[parent][3] / bandwidth
            assert start >= ended + transfer - 1e-9
        done[task] = machine, end
    cost, busy = 0, []
    for name, _, _, price in machines:
        spans = [slot[2:] for slot in slots if slot[1] == name]
        assert all(one[1] <= other[0] + 1e-9 for one, other in itertools.pairwise(spans))
        cost += price * (spans[-1][1] - spans[0][0]) / 3600 if spans else 0
        busy.append(sum(end - start for start, end in spans))
    imbalance = (max(busy) - min(busy)) * len(busy) / sum(busy) if any(busy) else 0
    return max(slot[3] for slot in slots), cost, imbalance
