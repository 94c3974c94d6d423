package bigquery

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/sink"
	"github.com/tailwater-cdc/tailwater/sink/bigquery/internal/stage"
)

type chunk struct {
	shadow *shadow
	file   *stage.File
}

func (s *shadow) Chunk(context.Context) (sink.Chunk, error) {
	if s.unfit != nil {
		return nil, s.unfit
	}
	file, err := stage.NewFile(s.table.dir, s.layout.Columns)
	if err != nil {
		return nil, err
	}
	return &chunk{shadow: s, file: file}, nil
}

func (c *chunk) Write(_ context.Context, batch cdc.Batch) error {
	if err := c.file.Append(batch); err != nil {
		return fmt.Errorf("write to %s: %w", c.shadow.table.ref, err)
	}
	return nil
}

func (c *chunk) Finish(ctx context.Context) ([]byte, sink.Report, error) {
	defer c.Abort()
	r := receipt{Version: receiptVersion, Rows: c.file.Rows, Bytes: c.file.Size}
	if t := c.shadow.table; r.Rows > 0 {
		ref := t.newWorkTable(c.shadow.prefix)
		if err := t.upload(ctx, ref, c.file, chunkLifetime); err != nil {
			t.discard(ctx, ref)
			return nil, sink.Report{}, err
		}
		r.Table = ref.Table
	}
	encoded, err := json.Marshal(r)
	return encoded, sink.Report{Substituted: c.file.Substituted(), Rows: -1}, err
}

func (c *chunk) Abort() { c.file.Remove() }
