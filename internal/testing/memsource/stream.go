package memsource

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/schema"
)

// A stream that has caught up looks at the catalog and reports progress soon, and then from time to time.
const (
	firstLook = time.Second
	laterLook = 10 * time.Second
)

var (
	errEnded      = errors.New("the stream has ended")
	errFailedOver = errors.New("the server went away")
)

// known is a table that has been announced.
type known struct {
	origin
	names   []string // of its columns
	through uint64
	lost    bool // its rows are skipped until it has been announced again
}

type stream struct {
	*Source
	handler cdc.Handler
	selects cdc.Selector
	known   map[string]*known
	at      cdc.Position
	fences  []chan struct{}
}

// Fence implements cdc.Log.
func (s *Source) Fence(ctx context.Context) error {
	if err := s.hook(ctx, "source.fence", ""); err != nil {
		return err
	}
	passed := make(chan struct{})
	for offer := s.fence; ; offer = nil {
		select {
		case offer <- passed:
		case <-passed:
			return s.hook(ctx, "source.fence.done", "")
		case <-s.ended:
			return errEnded
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Stream implements cdc.Log.
func (s *Source) Stream(ctx context.Context, from cdc.Resume, handler cdc.Handler) error {
	defer close(s.ended)
	st := &stream{Source: s, handler: handler, selects: from.Selects, known: map[string]*known{}}
	if err := s.call(ctx, "source.stream", "", func() error { return st.resume(from) }); err != nil {
		return err
	}
	if st.at != from.Position {
		if err := handler.Commit(st.at, time.Time{}); err != nil {
			return err
		}
	}
	for quiet, due := firstLook, false; ; {
		next, caughtUp, changed, err := st.peek()
		switch {
		case err != nil:
		case !caughtUp:
			quiet, err = firstLook, st.deliver(ctx, next)
		case due || len(st.fences) > 0:
			quiet, due, err = laterLook, false, st.look(ctx, next)
		default:
			due, err = st.wait(ctx, changed, quiet)
		}
		if err != nil {
			return err
		}
	}
}

func (s *stream) resume(from cdc.Resume) error {
	db, seq := s.db, from.Position.Seq
	s.at = db.position(seq)
	switch {
	case s.at.Token != from.Position.Token:
		return cdc.ErrGap
	case seq < db.acked || seq > db.head():
		return db.misuse("the log was asked for from %d, but only %d to %d was not acknowledged", seq, db.acked, db.head())
	}
	reordered := s.at.Order != from.Position.Order
	if reordered {
		db.reorder(seq, db.shuffle)
	}
	db.shuffle = 0
	for _, table := range from.Tables {
		k := &known{origin: originOf(table.Shape), names: namesOf(table.Shape), through: table.Through}
		if k.lost = from.AfterGap || reordered && k.through > seq; k.lost {
			k.through = 0
		}
		s.known[table.Shape.Name.Table] = k
	}
	return nil
}

func namesOf(shape schema.Table) (names []string) {
	for _, c := range shape.Columns {
		names = append(names, c.Name)
	}
	return names
}

// peek returns the next transaction, or else the catalog and the time as of now.
func (s *stream) peek() (next Commit, caughtUp bool, changed <-chan struct{}, err error) {
	db := s.db
	db.mu.Lock()
	defer db.mu.Unlock()
	switch {
	case db.position(s.at.Seq) != s.at:
		return next, false, nil, errFailedOver
	case s.at.Seq < db.head():
		db.read = max(db.read, s.at.Seq+1)
		return db.log[s.at.Seq-db.first], false, nil, nil
	}
	return Commit{At: time.Now(), After: db.catalog}, true, db.changed, nil
}

func (s *stream) wait(ctx context.Context, changed <-chan struct{}, d time.Duration) (elapsed bool, err error) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		elapsed = true
	case fence := <-s.fence:
		s.fences = append(s.fences, fence)
	case <-changed:
	case <-ctx.Done():
	}
	return elapsed, ctx.Err()
}

// look announces what the catalog shows, and reports progress.
func (s *stream) look(ctx context.Context, now Commit) error {
	if err := s.hook(ctx, "source.look", ""); err != nil {
		return err
	}
	if len(s.differences(now.After, true)) > 0 {
		s.handler.Begin(s.at.Seq)
		if err := s.reconcile(now.After, true); err != nil {
			return err
		}
	}
	if err := s.handler.Commit(s.at, now.At); err != nil {
		return err
	}
	for _, fence := range s.fences {
		close(fence)
	}
	s.fences = nil
	return nil
}

// differences names the tables that the catalog has otherwise than they were announced. Tables that are not known
// under any name, and lost ones, count only if the catalog is the present one.
func (s *stream) differences(catalog Catalog, present bool) (names []string) {
	for name, k := range s.known {
		t := catalog[name]
		differs := k.lost || t == nil || t.ID != k.Table || t.version != k.Version ||
			slices.ContainsFunc(k.news(t), func(u Unlogged) bool { return present || !u.Late })
		if differs && (present || !k.lost && k.through <= s.at.Seq) {
			names = append(names, name)
		}
	}
	for name, t := range catalog {
		if s.known[name] != nil {
			continue
		}
		renamed := slices.ContainsFunc(names, func(old string) bool { return s.known[old] != nil && s.known[old].Table == t.ID })
		if (present || renamed) && s.selects(NameOf(name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (s *stream) reconcile(catalog Catalog, present bool) error {
	names, before := s.differences(catalog, present), maps.Clone(s.known)
	precise, isPrecise := s.handler.(cdc.PreciseHandler)
	renamed := map[string]string{} // the old names of the tables that only have another
	for _, name := range names {
		if catalog[name] != nil {
			continue
		}
		delete(s.known, name)
		k := before[name]
		if t := catalog.byID(k.Table); isPrecise && t != nil && slices.Contains(names, t.Name) && before[t.Name] == nil && k.traces(t) && !k.lost {
			renamed[t.Name] = name
		} else if err := s.handler.Drop(NameOf(name), ""); err != nil {
			return err
		}
	}
	for _, name := range names {
		t := catalog[name]
		if t == nil {
			continue
		}
		seen, k, tell := cdc.Observation{Exact: true}, before[name], s.handler.Shape
		for old, k := range before {
			if k.Table == t.ID && old != name {
				seen.RenamedFrom = NameOf(old)
			}
		}
		if old, ok := renamed[name]; ok {
			seen.RenamedFrom, k, tell = NameOf(old), before[old], precise.Rename
		}
		if err := s.announce(seen, k, t, tell); err != nil {
			return err
		}
	}
	return nil
}

func (k *known) traces(t *Table) bool { return k != nil && k.Table == t.ID && k.Untraced == t.untraced }

// announce completes an observation of a table that was known as k, or not at all, and tells it.
func (s *stream) announce(seen cdc.Observation, k *known, t *Table, tell func(cdc.Observation) error) error {
	o := t.origin()
	var news []Unlogged
	if k != nil && k.Table == t.ID {
		o.Unlogged = max(o.Unlogged, k.Unlogged)
	}
	if k.traces(t) && (!k.lost || s.db.dialect == Postgres) {
		news = k.news(t)
		for _, c := range t.Columns {
			lineage := prove(news, c, seen.Exact && !k.lost)
			if at := slices.Index(k.Serials, c.Serial); at >= 0 {
				lineage.Was = k.names[at]
			}
			seen.Lineage = append(seen.Lineage, lineage)
		}
	}
	seen.Table = t.shapeWith(o)
	s.known[t.Name] = &known{origin: o, names: namesOf(seen.Table)}
	if err := tell(seen); err != nil {
		return err
	}
	return s.announceParts(t, news, seen.Exact)
}

func (s *stream) deliver(ctx context.Context, c Commit) error {
	if err := s.hook(ctx, "source.begin", ""); err != nil {
		return err
	}
	s.handler.Begin(s.at.Seq)
	if s.db.dialect == MySQL || len(c.Logged) > 0 {
		if err := s.reconcile(c.After, false); err != nil {
			return err
		}
	}
	if s.db.dialect == Postgres && len(c.Logged) > 0 {
		if err := s.lookAhead(); err != nil {
			return err
		}
	}
	for _, e := range c.events {
		if err := s.deliverEvent(ctx, e); err != nil {
			return err
		}
	}
	if err := s.hook(ctx, "source.commit", ""); err != nil {
		return err
	}
	s.at.Seq++
	return s.handler.Commit(s.at, c.At)
}

func (s *stream) follows(name string) bool {
	k := s.known[name]
	return k != nil && !k.lost && k.through <= s.at.Seq
}

func (s *stream) deliverEvent(ctx context.Context, e event) error {
	switch {
	case e.kind == sleepEvent:
		select {
		case <-time.After(e.sleep):
		case <-ctx.Done():
		}
		return ctx.Err()
	case e.kind == cascadeEvent:
		if !slices.ContainsFunc(e.cascade.Links, func(link cdc.Link) bool { return s.follows(link.Child.Table) }) {
			return nil
		}
		return s.handler.Cascade(e.cascade)
	case !s.follows(e.table.Name):
		return nil
	case e.kind == truncateEvent:
		return s.handler.Truncate(NameOf(e.table.Name))
	case e.kind == staleEvent:
		return s.handler.Stale(NameOf(e.table.Name), "a statement was logged without its rows")
	}
	if into := s.handler.Rows(NameOf(e.table.Name)); into != nil {
		if err := s.deliverRow(e, into); err != nil {
			return err
		}
	}
	return s.hook(ctx, "source.row", e.table.Name)
}

func (s *stream) deliverRow(e event, into *cdc.Builder) error {
	columns, key := e.table.Columns, e.table.Key()
	unchanged := func(i int) bool {
		large := s.db.dialect == Postgres && columns[i].Declared == "text" && columns[i].Key == 0
		return large && e.old != nil && e.new != nil && e.old[i] == e.new[i] && e.old[i] != Null
	}
	if e.old != nil && (e.new == nil || keyOf(e.old, key) != keyOf(e.new, key)) {
		op := cdc.Delete
		for i, c := range columns {
			if unchanged(i) {
				op = cdc.Move
			}
			if builder := into.Column(i); builder != nil && (c.Key > 0 || s.db.dialect == MySQL) {
				put(builder, c.Type, e.old[i])
			}
		}
		if e.new == nil && s.db.dialect == MySQL && into.WantsWholeDeletes() {
			return into.EndWholeDelete()
		}
		if e.new == nil {
			return into.EndRow(op)
		}
		if err := into.EndOldKey(op); err != nil {
			return err
		}
	}
	for i, c := range columns {
		switch builder := into.Column(i); {
		case builder == nil:
		case unchanged(i):
			builder.Unchanged()
		default:
			put(builder, c.Type, e.new[i])
		}
	}
	return into.EndRow(cdc.Upsert)
}
