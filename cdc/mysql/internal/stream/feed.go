package stream

import (
	"context"

	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/binlog"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/position"
)

const (
	batchBytes  = 256 << 10
	batchesHeld = 3
)

// batch is the events that arrived together. An error follows them.
type batch struct {
	memory []byte
	events []binlog.Event
	err    error
}

// feed reads and checks events while earlier ones are decoded.
type feed struct{ full, free chan *batch }

func newFeed() feed {
	f := feed{full: make(chan *batch, batchesHeld), free: make(chan *batch, batchesHeld)}
	for range batchesHeld {
		f.free <- &batch{}
	}
	return f
}

func (f feed) run(ctx context.Context, dump *position.Dump) {
	for {
		b := f.take(ctx)
		if b == nil {
			return
		}
		b.fill(dump)
		failed, huge := b.err != nil, len(b.memory) > 16*batchBytes
		if f.full <- b; failed || huge && !f.drain(ctx) {
			return
		}
	}
}

func (f feed) take(ctx context.Context) *batch {
	select {
	case b := <-f.free:
		return b
	case <-ctx.Done():
		return nil
	}
}

// drain waits until every batch has been handled, so that only one huge event is in memory at a time.
func (f feed) drain(ctx context.Context) bool {
	var held [batchesHeld]*batch
	for i := range held {
		if held[i] = f.take(ctx); held[i] == nil {
			return false
		}
	}
	for _, b := range held {
		f.free <- b
	}
	return true
}

func (f feed) recycle(b *batch) {
	if clear(b.events); cap(b.memory) > 4*batchBytes {
		b.memory = nil
	}
	b.memory, b.events = b.memory[:0], b.events[:0]
	f.free <- b
}

func (b *batch) fill(dump *position.Dump) {
	for more := true; more; more = dump.Buffered() && len(b.memory) < batchBytes {
		var event binlog.Event
		if event, b.memory, b.err = dump.Next(b.memory); b.err != nil {
			return
		}
		b.events = append(b.events, event)
	}
}
