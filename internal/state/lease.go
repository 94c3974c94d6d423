package state

import (
	"context"
	"errors"
	"time"

	"github.com/tailwater-cdc/tailwater/internal/follow"
	"github.com/tailwater-cdc/tailwater/schema"
)

// ErrLocked means that another process is the pipeline's writer.
var ErrLocked = errors.New("another tailwater process is running this pipeline")

// ErrDeposed means that the lease has ended, and that another process may have become the writer.
var ErrDeposed = errors.New("this process has lost the pipeline's lock, and another may have taken over")

// Lease is the right to write a pipeline's state, which one process holds at a time.
type Lease struct {
	*Store
	term    int64
	release func()
	held    context.Context // ends if the lock is lost
}

// TryLease makes this process the writer, or fails with ErrLocked.
func (s *Store) TryLease(ctx context.Context) (*Lease, error) {
	lease, err := s.lease(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.refuseMoved(ctx); err != nil {
		lease.Release()
		return nil, err
	}
	return lease, nil
}

func (s *Store) lease(ctx context.Context) (*Lease, error) {
	held, lose := context.WithCancel(context.WithoutCancel(ctx))
	release, err := s.backend.tryLock(ctx, lose)
	if err != nil {
		return nil, err
	}
	lease := &Lease{Store: s, release: release, held: held}
	err = s.write(ctx, func(t *transaction) {
		lease.term = t.term + 1
		t.exec(`UPDATE tw_pipelines SET term = $2 WHERE pipeline = $1`, lease.term)
	})
	if err != nil {
		release()
		return nil, err
	}
	return lease, nil
}

// Release lets another process write.
func (l *Lease) Release() { l.release() }

// Lost is closed if the lease ends without Release.
func (l *Lease) Lost() <-chan struct{} { return l.held.Done() }

// WhileHeld runs work with a context that ends if the lease is lost. A failure is then ErrDeposed.
func (l *Lease) WhileHeld(ctx context.Context, work func(context.Context) error) error {
	if l.held.Err() != nil {
		return ErrDeposed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.held, cancel)()
	err := work(ctx)
	if err != nil && l.held.Err() != nil {
		return ErrDeposed
	}
	return err
}

// Confirm fails with ErrDeposed if the lease is lost, or another process has taken one since.
func (l *Lease) Confirm(ctx context.Context) error {
	return l.WhileHeld(ctx, func(ctx context.Context) error {
		var term int64
		err := l.db.QueryRowContext(ctx, `SELECT term FROM tw_pipelines WHERE pipeline = $1`, l.pipeline).Scan(&term)
		if err == nil && term != l.term {
			return ErrDeposed
		}
		return err
	})
}

// write refuses a writer that was deposed.
func (l *Lease) write(ctx context.Context, steps func(*transaction)) error {
	return l.WhileHeld(ctx, func(ctx context.Context) error {
		return l.Store.write(ctx, func(t *transaction) {
			if t.err == nil && t.term != l.term {
				t.err = ErrDeposed
			}
			steps(t)
		})
	})
}

// Update is everything that one step of the pipeline changes.
type Update struct {
	Tables   []Table
	Forget   []schema.Name
	Activity []Activity
	Progress *Progress
	Health   *Health
	Journal  *follow.Journal
	Answers  []Answer
	// EndedAttempts are copies whose chunks are no longer needed.
	EndedAttempts []string
}

// Save stores an update, all or nothing. It is durable on return.
func (l *Lease) Save(ctx context.Context, update Update) error {
	return l.write(ctx, func(t *transaction) {
		for _, table := range update.Tables {
			t.putTable(table)
		}
		for _, activity := range update.Activity {
			t.putByName("tw_activity", activity.Table, encode(t, activity))
		}
		for _, name := range update.Forget {
			t.exec(`DELETE FROM tw_tables WHERE pipeline = $1 AND schema_name = $2 AND table_name = $3`, name.Schema, name.Table)
			t.exec(`DELETE FROM tw_activity WHERE pipeline = $1 AND schema_name = $2 AND table_name = $3`, name.Schema, name.Table)
		}
		if update.Progress != nil {
			t.exec(`UPDATE tw_pipelines SET progress = $2 WHERE pipeline = $1`, encode(t, update.Progress))
		}
		if update.Health != nil {
			t.exec(`UPDATE tw_pipelines SET health = $2 WHERE pipeline = $1`, encode(t, update.Health))
		}
		if update.Journal != nil {
			t.journal(update.Journal)
		}
		for _, answer := range update.Answers {
			t.exec(`UPDATE tw_requests SET answer = $3, made_at = $4 WHERE pipeline = $1 AND id = $2`,
				answer.Request, encode(t, answer), time.Now().Unix())
		}
		for _, attempt := range update.EndedAttempts {
			t.exec(`DELETE FROM tw_chunks WHERE pipeline = $1 AND attempt = $2`, attempt)
		}
	})
}

func (t *transaction) putByName(sqlTable string, name schema.Name, body string) {
	t.exec(`INSERT INTO `+sqlTable+` (pipeline, schema_name, table_name, body) VALUES ($1, $2, $3, $4)
		ON CONFLICT (pipeline, schema_name, table_name) DO UPDATE SET body = excluded.body`, name.Schema, name.Table, body)
}
