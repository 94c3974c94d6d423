package sink

import (
	"context"

	"go.uber.org/zap"
)

// Options is what every sink is given besides its own settings. Opening a sink changes nothing at the destination.
type Options struct {
	PipelineID string // stamped on every table
	// Adopt lets a swap take over a table that carries another pipeline's id, or none.
	Adopt bool
	// ReadOnly opens the sink for Check, Locate, CanAlter and Scan alone, perhaps beside a running daemon.
	ReadOnly    bool
	CacheDir    string // local and private to this sink; losing it costs only time
	MemoryLimit int64  // bytes for all of the sink's buffers and caches together
	Notes       Notes
	Logger      *zap.Logger
}

// Notes is a sink's durable corner of the pipeline's state, for what the destination cannot keep.
type Notes interface {
	// Load returns nil for a key that has no value.
	Load(ctx context.Context, key string) ([]byte, error)
	// Save is durable when it returns. A nil value removes the key.
	Save(ctx context.Context, key string, value []byte) error
}
