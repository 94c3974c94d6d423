// Package stream turns a server's binary log into calls of a cdc.Handler.
package stream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/position"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/track"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/wire"
	"github.com/tailwater-cdc/tailwater/schema"
)

// Stream is one reading of the log, and what other goroutines may ask of it.
type Stream struct {
	log        position.Log
	logger     *zap.Logger
	identities track.Identities
	started    atomic.Bool
	wake       chan struct{}
	ended      chan struct{}
	err        error // set before ended is closed

	mu        sync.Mutex
	waiters   map[*waiter]bool
	suspects  map[schema.Name]bool
	delivered cdc.Position
	attention atomic.Bool // there are waiters or suspects
}

// waiter is a caller who waits for the stream to reach a place.
type waiter struct {
	rank   uint64
	shapes bool // and to announce every shape up to there
	called time.Time
	epoch  int // of the tracker, when the place was reached
	done   chan struct{}
}

// New returns a stream that has not started.
func New(log position.Log, logger *zap.Logger) *Stream {
	return &Stream{
		log: log, logger: logger, wake: make(chan struct{}, 1), ended: make(chan struct{}),
		waiters: map[*waiter]bool{}, suspects: map[schema.Name]bool{},
	}
}

// Run is cdc.Log's Stream.
func (s *Stream) Run(ctx context.Context, from cdc.Resume, handler cdc.Handler) error {
	if s.started.Swap(true) {
		return errors.New("this source has already streamed; open another")
	}
	defer close(s.ended)
	if s.err = run(ctx, s, from, handler); ctx.Err() != nil {
		s.err = ctx.Err()
	}
	return s.err
}

// Fence is cdc.Log's Fence.
func (s *Stream) Fence(ctx context.Context) error {
	w := &waiter{shapes: true, called: time.Now()}
	err := s.log.Pool.With(ctx, func(conn *wire.Conn) error {
		end, err := s.log.End(conn)
		w.rank = end.Rank()
		return err
	})
	if err != nil {
		return err
	}
	return s.await(ctx, w)
}

func (s *Stream) await(ctx context.Context, w *waiter) error {
	w.done = make(chan struct{})
	s.request(func() { s.waiters[w] = true })
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.waiters, w)
	}()
	select {
	case <-w.done:
		return nil
	case <-s.ended:
		return fmt.Errorf("the stream has ended: %w", s.err)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Stream) request(add func()) {
	s.mu.Lock()
	add()
	s.attention.Store(true)
	s.mu.Unlock()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Suspect has a table's shape read from the catalog again, before any later Fence returns.
func (s *Stream) Suspect(name schema.Name) { s.request(func() { s.suspects[name] = true }) }

// catchUp is how long a copy, which holds a metadata lock, waits for the stream.
const catchUp = 100 * time.Millisecond

// Moved reports whether the log shows that one of the shape's columns has given its name to another. The caller holds
// the table's metadata lock on conn. A stream that is far behind answers for what it has read.
func (s *Stream) Moved(ctx context.Context, conn *wire.Conn, shape schema.Table, ordinals []int) (bool, error) {
	if !s.started.Load() || len(shape.Origin) == 0 {
		return false, nil
	}
	end, err := s.log.End(conn)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, catchUp)
	defer cancel()
	_ = s.await(ctx, &waiter{rank: end.Rank()})
	return s.identities.Moved(shape, ordinals), nil
}

// AwaitVisible returns once new reads see all that lies before the position, and all that has been delivered.
func (s *Stream) AwaitVisible(ctx context.Context, conn *wire.Conn, at cdc.Position) error {
	s.mu.Lock()
	if s.delivered.Token != "" && (at.Token == "" || at.Order != s.delivered.Order || at.Seq < s.delivered.Seq) {
		at = s.delivered
	}
	s.mu.Unlock()
	token, err := position.Decode(at)
	if err != nil {
		return err
	}
	return s.log.AwaitVisible(ctx, conn, token)
}
