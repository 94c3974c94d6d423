package index

import (
	"context"
	"errors"

	"go.uber.org/zap"
)

// A process that ends right after each commit calls every merge off. So past this height, an update merges before it begins.
const maxHeight = 32

// merging is the merges that follow one update. They have the space's list of layers to themselves.
type merging struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// startMerging has the layers that are due merged in the background. The next update of the space waits for that.
func (x *Index) startMerging(table string, space Space, budget int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.closed {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	m := &merging{cancel, make(chan struct{})}
	x.merging[space] = m
	go func() {
		defer close(m.done)
		defer cancel()
		switch err := x.settle(ctx, space, budget); {
		case ctx.Err() != nil:
		case errors.Is(err, ErrDamaged): // the next lookup there has the index rebuilt
			x.logger.Warn("a part of the key index is damaged", zap.String("table", table))
		case err != nil:
			x.logger.Warn("the key index could not merge its layers; check the free space", zap.String("folder", x.dir))
		}
		x.mu.Lock()
		defer x.mu.Unlock()
		delete(x.merging, space)
	}()
}

// awaitMerging returns once a space is not being merged. It may call the merge off.
func (x *Index) awaitMerging(space Space, callOff bool) {
	x.mu.Lock()
	m := x.merging[space]
	x.mu.Unlock()
	if m == nil {
		return
	}
	if callOff {
		m.cancel()
	}
	<-m.done
}
