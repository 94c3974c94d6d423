"""Reads or rewrites tables with PyIceberg. Takes one JSON request on standard input."""

import json
import sys
from dataclasses import dataclass

import pyarrow as pa
from pyiceberg.catalog import load_catalog
from pyiceberg.table import StaticTable, Table


@dataclass
class Job:
    name: list[str]
    metadata: str  # empty to ask the catalog
    filter: str
    output: str  # empty to rewrite the table and expire its history, as another engine's upkeep would


def load(job: Job, properties: dict[str, str]) -> Table:
    if job.metadata:
        return StaticTable.from_metadata(job.metadata, properties)
    return load_catalog("tailwater", **properties).load_table(tuple(job.name))


def run(job: Job, properties: dict[str, str]) -> int:
    """Returns the number of files that a scan has to read."""
    table = load(job, properties)
    scan = table.scan(row_filter=job.filter or "true")
    files, rows = len(list(scan.plan_files())), scan.to_arrow()
    if job.output:
        with pa.ipc.new_stream(job.output, rows.schema) as writer:
            writer.write_table(rows)
    else:
        table.overwrite(rows.take(list(reversed(range(rows.num_rows)))))
        earlier = [s.snapshot_id for s in table.snapshots() if s != table.current_snapshot()]
        table.maintenance.expire_snapshots().by_ids(earlier).commit()
    return files


request = json.load(sys.stdin)
json.dump([run(Job(**job), request["properties"]) for job in request["jobs"]], sys.stdout)
