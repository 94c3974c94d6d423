package lake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/sink"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/datafile"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/index"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/manifest"
)

const (
	receiptVersion       = 1
	joinedReceiptVersion = 2 // of a rebuild, whose list means nothing without its base
)

var errChunkEnded = errors.New("the chunk has ended")

type receipt struct {
	Version int    `json:"v"`
	Layout  uint64 `json:"layout"`         // the fingerprint that the files were written under
	List    string `json:"list,omitempty"` // the name of the file that lists them; empty for a chunk without rows
	Base    int64  `json:"base,omitempty"` // the snapshot that a rebuild starts from
}

func parseReceipt(content []byte, version int) (receipt, error) {
	var r receipt
	err := json.Unmarshal(content, &r)
	if r.Version > joinedReceiptVersion {
		return r, fmt.Errorf("the copy was begun by a newer Tailwater (receipt version %d); upgrade Tailwater", r.Version)
	}
	if err != nil || r.Version != version {
		return r, fmt.Errorf("%w: a receipt is unreadable", sink.ErrShadowLost)
	}
	return r, nil
}

type chunk struct {
	*work
	arranger
	shadow *shadow
	output *datafile.Output
	keys   *index.Changes // nil once the shadow has them
	ended  bool
}

func (s *shadow) Chunk(context.Context) (sink.Chunk, error) {
	c, err := s.newChunk()
	if err != nil {
		return nil, s.table.named(err)
	}
	return c, nil
}

// chunkEncoding leaves the other cores to the chunks beside it, and to its own reader.
func (s *lake) chunkEncoding() datafile.Encoding {
	encoding := s.encoding
	encoding.Overlap = false
	return encoding
}

func (s *shadow) newChunk() (*chunk, error) {
	t := s.table
	c := &chunk{work: t.newWork(s.location, t.shadowPrefix(s.id)), arranger: newArranger(s.layout), shadow: s, keys: t.lake.newChanges()}
	var err error
	if c.output, err = datafile.NewOutput(c.drafts, s.layout, t.lake.chunkEncoding(), t.lake.scratch, c.dataPath); err != nil {
		c.Abort()
		return nil, err
	}
	return c, nil
}

func (c *chunk) Write(ctx context.Context, batch cdc.Batch) error {
	return c.table.named(c.write(ctx, batch))
}

func (c *chunk) write(ctx context.Context, batch cdc.Batch) error {
	if batch.Len() == 0 {
		return nil
	}
	piece, err := c.arrange(ctx, batch, c.shadow.rowsAt)
	if err != nil {
		return err
	}
	if _, err := keyColumns(c.layout, piece); err != nil {
		return err
	}
	places, err := c.output.Append(rows.Whole(piece))
	if err != nil {
		return err
	}
	return record(c.keys, c.layout, piece, func(row int) index.Location { return places[row] })
}

func (c *chunk) Finish(ctx context.Context) ([]byte, sink.Report, error) {
	defer c.Abort()
	content, err := c.finish(ctx)
	return content, sink.Report{}, c.table.named(err)
}

func (c *chunk) finish(ctx context.Context) ([]byte, error) {
	if c.ended {
		return nil, errChunkEnded
	}
	r := receipt{Version: receiptVersion, Layout: c.layout.Fingerprint()}
	files, err := c.output.Close()
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return json.Marshal(r)
	}
	list, err := manifest.EncodeLoose(files, c.layout.Schema, c.layout.Spec)
	if err != nil {
		return nil, err
	}
	r.List = c.prefix + listSuffix
	if err := errors.Join(c.drafts.Write(c.location+"/data/"+r.List, list), c.keys.Park()); err != nil {
		return nil, err
	}
	if err := c.drafts.Publish(ctx); err != nil {
		return nil, err
	}
	c.drafts.Keep()
	c.shadow.mu.Lock()
	defer c.shadow.mu.Unlock()
	if c.shadow.keys != nil {
		c.shadow.keys[r.List], c.keys = c.keys, nil
	}
	return json.Marshal(r)
}

const listSuffix = "chunk.avro"

func (c *chunk) Abort() {
	if c.ended {
		return
	}
	c.ended = true
	c.output.Abort()
	if c.keys != nil {
		c.keys.Discard()
	}
	c.end(context.Background())
}
