package stream

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/catalog"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/position"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/track"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/wire"
	"github.com/tailwater-cdc/tailwater/schema"
)

// readingDelay lets a migration's statements share one reading of the catalog, when no Fence is waiting.
const readingDelay = 250 * time.Millisecond

// between does what can be done only between transactions; most of it only once for each batch of events.
func (r *reader) between(ctx context.Context) error {
	if r.txn.started || r.replaying() || r.place.File == "" {
		return nil
	}
	if err := r.reach(); err != nil || !r.choresDue {
		return err
	}
	r.choresDue = false
	urgent, err := r.serveWaiters()
	if err != nil {
		return err
	}
	if r.readingIsDue(urgent) {
		if err := r.readCatalog(ctx, r.token(), urgent); err != nil {
			return err
		}
		if err := r.reach(); err != nil {
			return err
		}
		if _, err := r.serveWaiters(); err != nil {
			return err
		}
	}
	if r.unreported {
		return r.report(r.skippedAt)
	}
	return nil
}

func (r *reader) reach() error {
	r.setPlace()
	for {
		more, err := r.tracker.Reach(r.place.Rank())
		if err == nil && r.out.begun {
			err = r.report(time.Time{})
		}
		if err != nil || !more {
			return err
		}
	}
}

func (r *reader) setPlace() { r.out.place, r.tracker.Place = r.cursor.Seq(), r.cursor.Seq() }

func (r *reader) readingIsDue(urgent bool) bool {
	switch {
	case !r.tracker.WantsReading():
		r.readingDue = time.Time{}
		return false
	case r.readingDue.IsZero():
		r.readingDue = time.Now().Add(readingDelay)
	}
	return urgent || !time.Now().Before(r.readingDue)
}

// serveWaiters releases those who can go, and reports whether any waits only for the catalog.
func (r *reader) serveWaiters() (urgent bool, err error) {
	s := r.stream
	if !s.attention.Load() {
		return false, nil
	}
	var served []*waiter
	var caughtUp time.Time
	s.mu.Lock()
	for name := range s.suspects {
		r.tracker.Suspect(name)
	}
	clear(s.suspects)
	for w := range s.waiters {
		if w.rank > r.place.Rank() {
			continue
		}
		if w.epoch == 0 {
			w.epoch = r.tracker.Epoch()
		}
		if w.shapes && !r.tracker.Settled(w.epoch) {
			urgent = true
			continue
		}
		if served = append(served, w); w.called.After(caughtUp) {
			caughtUp = w.called
		}
		delete(s.waiters, w)
	}
	s.attention.Store(len(s.waiters) > 0)
	s.mu.Unlock()
	if !caughtUp.IsZero() {
		if err := r.report(caughtUp); err != nil {
			return false, err
		}
	}
	for _, w := range served {
		close(w.done)
	}
	return urgent, nil
}

// readCatalog reads the tables that are in doubt. When it is urgent, those that statements keep overtaking are read
// under their metadata locks.
func (r *reader) readCatalog(ctx context.Context, at position.Token, urgent bool) error {
	r.readingDue = time.Time{}
	return r.stream.log.Pool.With(ctx, func(conn *wire.Conn) error {
		const slowCatalog = 4
		conn.SetTimeout(slowCatalog * r.stream.log.Pool.Target.Timeout)
		if err := r.stream.log.AwaitVisible(ctx, conn, at); err != nil {
			return err
		}
		c := catalog.Catalog{Conn: conn, Server: r.server}
		if r.tracker.WantsSurvey() {
			names, err := c.List(r.tracker.Selects)
			if err != nil {
				return err
			}
			r.tracker.Survey(names)
		}
		calm, contested := r.tracker.Doubted()
		for ; urgent && len(contested) > 0; contested = contested[1:] {
			name := contested[0]
			err := r.stream.log.Pool.Pinned(ctx, name, func(pinned *wire.Conn) error {
				return r.read(catalog.Catalog{Conn: pinned, Server: r.server}, &track.Reading{Names: []schema.Name{name}, Pinned: true})
			})
			switch {
			case err == nil:
			case wire.Code(err) != 0, errors.Is(err, cdc.ErrGaveWay): // it is gone, or locked
				calm, urgent = append(calm, name), !wire.IsBusy(err)
			default:
				return err
			}
		}
		for _, names := range slices.AppendSeq([][]schema.Name{calm}, slices.Chunk(contested, track.TablesAtOnce)) {
			if err := r.read(c, &track.Reading{Names: names}); wire.IsBusy(err) {
				return nil
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *reader) read(c catalog.Catalog, reading *track.Reading) (err error) {
	if reading.Tables, err = c.Read(reading.Names); err != nil {
		return err
	}
	var settled []schema.Name
	for _, name := range reading.Names {
		_, certain := reading.Tables[name]
		if !certain {
			if certain, err = c.Gone(name); err != nil {
				return err
			}
		}
		if certain {
			settled = append(settled, name)
		}
	}
	reading.Names = settled
	if reading.Keys, err = c.ForeignKeys(settled, r.tracker.Selects); err != nil {
		return err
	}
	end, err := r.stream.log.End(c.Conn)
	if err == nil {
		reading.Stamp = end.Rank()
		r.tracker.Offer(reading)
	}
	return err
}
