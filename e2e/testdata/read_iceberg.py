"""Reads tables of one SQLite catalog with PyIceberg: a JSON request a line in, a JSON answer a line out."""

import base64
import json
import sys

import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import Table


def describe(table: Table) -> dict[str, object]:
    rows = table.scan().to_arrow()
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, rows.schema) as writer:
        writer.write_table(rows)
    return {
        "types": {field.name: str(field.field_type) for field in table.schema().fields},
        "snapshots": len(table.snapshots()),
        "arrow": base64.b64encode(stream.getvalue().to_pybytes()).decode(),
    }


def main(catalog_path: str) -> None:
    for request in sys.stdin:
        identifier = tuple(json.loads(request))
        catalog = SqlCatalog("tailwater", uri=f"sqlite:///{catalog_path}")
        answer = describe(catalog.load_table(identifier)) if catalog.table_exists(identifier) else None
        catalog.engine.dispose()
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
