package ops

import (
	"context"
	"errors"
	"time"

	"github.com/tailwater-cdc/tailwater/internal/state"
)

const (
	answerPoll = 25 * time.Millisecond
	// answerPatience is how long a request that needs no work waits for a busy daemon.
	answerPatience = 30 * time.Second
)

// ErrQueued means that a request is stored, and that the running daemon has not got to it yet.
var ErrQueued = errors.New("the daemon is busy; the request is stored and will be carried out")

// submit stores a request and waits for its answer. If no process runs the pipeline, this one does.
func (l *Local) submit(ctx context.Context, request state.Request) error {
	store, err := l.Store(ctx)
	if err != nil {
		return err
	}
	if request.ID, err = store.Ask(ctx, request); err != nil {
		return err
	}
	answer, err := l.await(ctx, store, request)
	switch {
	case err != nil && request.NeedsPipeline():
		return errors.Join(err, store.Withdraw(context.WithoutCancel(ctx), request.ID))
	case err != nil:
		return err
	case answer.Refusal != "":
		return Refusal(answer.Refusal)
	case answer.Failure != "":
		return errors.New(answer.Failure)
	}
	return nil
}

func (l *Local) await(ctx context.Context, store *state.Store, request state.Request) (state.Answer, error) {
	ticker := time.NewTicker(answerPoll)
	defer ticker.Stop()
	for began := time.Now(); ; {
		if err := l.serveUnlessRunning(ctx, store, request); err != nil {
			return state.Answer{}, err
		}
		answer, found, err := store.Answer(context.WithoutCancel(ctx), request.ID)
		if found || err != nil {
			return answer, err
		}
		if !request.NeedsPipeline() && time.Since(began) > answerPatience {
			return answer, ErrQueued
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return answer, context.Cause(ctx)
		}
	}
}

func (l *Local) serveUnlessRunning(ctx context.Context, store *state.Store, request state.Request) error {
	if ctx.Err() != nil || l.Duty() != OneCommand {
		return nil
	}
	lease, err := store.TryLease(ctx)
	if errors.Is(err, state.ErrLocked) {
		return nil
	}
	if err != nil {
		return err
	}
	defer lease.Release()
	if !request.NeedsPipeline() {
		return l.Runner(lease).Answer(ctx)
	}
	defer l.deliverNotices(ctx, store)
	return l.Runner(lease).Serve(ctx)
}

// Sync returns once everything committed before the call is in the destination, or cannot get there.
func (l *Local) Sync(ctx context.Context) (Status, error) {
	if err := l.CheckFirstStart(ctx); err != nil {
		return Status{}, err
	}
	if err := l.submit(ctx, state.Request{Kind: state.Sync}); err != nil {
		return Status{}, err
	}
	return l.Status(context.WithoutCancel(ctx))
}

// Upkeep asks for the destination's tables to be tidied now.
type Upkeep struct {
	Tables        []string `json:"tables,omitempty"` // empty for all
	ExpireHistory bool     `json:"expire_history,omitempty"`
}

// Maintain syncs, and then does all upkeep at once.
func (l *Local) Maintain(ctx context.Context, upkeep Upkeep) error {
	names, err := l.resolve(ctx, upkeep.Tables)
	if err != nil {
		return err
	}
	return l.submit(ctx, state.Request{Kind: state.Maintain, Tables: names, ExpireHistory: upkeep.ExpireHistory})
}

// TableAction is something that an operator does to tables.
type TableAction string

// The actions.
const (
	Pause          = TableAction(state.Pause)
	Resume         = TableAction(state.Resume)
	Backfill       = TableAction(state.Backfill)
	CancelBackfill = TableAction(state.CancelBackfill)
)

// Action is a TableAction on some tables, or on all that it applies to.
type Action struct {
	Kind   TableAction `json:"action"`
	Tables []string    `json:"tables,omitempty"`
	All    bool        `json:"all,omitempty"`
	By     string      `json:"-"`
}

// Act carries out an action, for all its tables or none, and returns their names. A backfill is only asked for: the
// daemon or the next sync makes it.
func (l *Local) Act(ctx context.Context, action Action) ([]string, error) {
	names, err := l.resolve(ctx, action.Tables)
	if err != nil {
		return nil, err
	}
	if action.All {
		store, err := l.started(ctx)
		if err != nil {
			return nil, err
		}
		tables, err := store.Tables(ctx)
		if err != nil {
			return nil, err
		}
		names = nil
		for _, t := range tables {
			r := t.Record
			if r.Followed() && (action.Kind != CancelBackfill || r.Copy != nil && !r.CopyWaits()) {
				names = append(names, r.Name)
			}
		}
	}
	done := make([]string, len(names))
	for i, name := range names {
		done[i] = name.String()
	}
	return done, l.submit(ctx, state.Request{Kind: state.RequestKind(action.Kind), Tables: names, By: action.By})
}
