package keep

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/internal/engine/convert"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/internal/store/spool"
	"github.com/tailwater-cdc/tailwater/sink"
)

// Marks writes changes to a table that keeps deleted or archived rows.
type Marks struct {
	gatherer
	// Provisional is the time with which a copy has marked the rows that it found missing. The log knows better.
	Provisional int64
	// FromLog keeps the row that a whole delete brings, and does not recall it.
	FromLog bool
	// Filtered says that a row may come back without its insert, because `where` kept that out. It must not take the
	// values that the log leaves out from a kept row.
	Filtered bool
	// Defaults are the constants of columns that a copy adds. It gives none to the kept rows of its base, though some
	// of those were deleted after such a column came.
	Defaults []cdc.Vector

	place        uint64
	transactions int64
}

// NewMarks returns the step for one commit.
func NewMarks(target Target) *Marks {
	m := &Marks{place: spool.None}
	m.gatherer = gatherer{Target: target, process: m.mark, chosen: func(keys cdc.Batch) cdc.Batch { return keys }, needsPrevious: m.lacksRow}
	return m
}

// Write takes the next change.
func (m *Marks) Write(ctx context.Context, c Change) error {
	return m.add(ctx, c, func(run spool.Run) int64 {
		if run.Place != m.place || c.Cause != Logged {
			m.place, m.transactions = run.Place, m.transactions+1
		}
		if c.Cause != Logged { // a logged transaction may have the same place
			m.place = spool.None
		}
		return m.transactions
	})
}

// presence is what a table has for one key.
type presence struct {
	row
	exists                bool
	deletedAt, archivedAt int64
}

func (p presence) live() bool { return p.exists && p.keptAt() == 0 }

func (p presence) keptAt() int64 { return max(p.deletedAt, p.archivedAt) }

// deletedKey is a key that a window deletes.
type deletedKey struct {
	presence
	stored presence // what the writer has, unless it is touched
	// touched says that the writer has been given a change of the key as it came.
	touched bool
	// born is the transaction in which the key last became live, and before what it had until then.
	born   int64
	before presence
}

func (m *Marks) bringsRow(p *part, row int) bool {
	return m.FromLog && p.rows[row].whole && p.unborn == nil
}

func (m *Marks) lacksRow(p *part, row int) bool {
	return p.batch.Ops[row] != cdc.Upsert && !m.bringsRow(p, row)
}

// mark gives the writer the changes, and then the recalled rows that are to stay although they were deleted.
func (m *Marks) mark(ctx context.Context, w *window) (iter.Seq[cdc.Batch], error) {
	for i, p := range w.parts {
		if partial := convert.PartialRows(p.batch); p.some(m.lacksRow) || m.Filtered && slices.Contains(partial, true) {
			w.numbersOf(int32(i), func(row int) bool { return m.lacksRow(&p, row) || m.Filtered && partial[row] })
		}
	}
	keys := make([]deletedKey, len(w.first))
	if len(keys) > 0 {
		err := m.recall(ctx, w, func(key int32, previous row) {
			keys[key].stored = presence{previous, true, w.number(previous, w.own.deletedAt), w.number(previous, w.own.archivedAt)}
			keys[key].presence = keys[key].stored
		})
		if err != nil {
			return nil, err
		}
	}
	w.holdDefaults(m.Defaults)
	var passing []cdc.Batch
	for i, p := range w.parts {
		brings := p.some(m.bringsRow)
		passes := brings || slices.Contains(p.batch.Ops, cdc.Upsert) // or kept rows would be written again for nothing
		if len(keys) > 0 && !m.follow(w, int32(i), keys, passes) && m.Filtered {
			return nil, sink.ErrRowMissing
		}
		if brings {
			passing = append(passing, markInPlace(w, int32(i)))
		} else if passes {
			passing = append(passing, p.batch)
		}
	}
	return func(yield func(cdc.Batch) bool) {
		for _, batch := range passing {
			if !yield(batch) {
				return
			}
		}
		emitKept(yield, w, keys)
	}, nil
}

// markInPlace gives a part with an upsert for each whole delete whose row stays.
func markInPlace(w *window, piece int32) cdc.Batch {
	p := w.parts[piece]
	batch := cdc.Batch{Ops: slices.Clone(p.batch.Ops), Vectors: slices.Clip(p.batch.Vectors)}
	deletedAt, archivedAt := make([]int64, len(p.rows)), make([]int64, len(p.rows))
	for i, how := range p.rows {
		if !how.whole {
			continue
		}
		if gone := w.fate(row{Pick: rows.Pick{Source: piece, Row: int32(i)}}, how); gone.exists {
			batch.Ops[i], deletedAt[i], archivedAt[i] = cdc.Upsert, gone.deletedAt, gone.archivedAt
		}
	}
	for _, id := range follow.Marks(w.Shape) {
		at := deletedAt
		if id == follow.ArchivedAt {
			at = archivedAt
		}
		batch.Vectors = append(batch.Vectors, cdc.Vector{ID: id, Type: follow.OwnColumn(id).Type, Values: times(at)})
	}
	return batch
}

// follow takes the deleted keys through one part. It reports whether each row that keeps values had a live one before.
func (m *Marks) follow(w *window, piece int32, keys []deletedKey, passes bool) (whole bool) {
	p, whole := w.parts[piece], true
	var moved presence
	for i, number := range w.numbersOf(piece, nil) {
		if number < 0 {
			continue
		}
		key, how := &keys[number], p.rows[i]
		key.touched = key.touched || passes
		if m.bringsRow(&p, i) {
			key.presence = w.fate(row{Pick: rows.Pick{Source: piece, Row: int32(i)}}, how)
			continue
		}
		if p.batch.Ops[i] != cdc.Upsert {
			moved, whole = key.presence, whole && (p.batch.Ops[i] != cdc.Move || key.live())
			m.remove(w, key, p, how)
			continue
		}
		previous := key.presence
		if i > 0 && p.batch.Ops[i-1] == cdc.Move {
			previous = moved
		}
		if !key.live() && !m.provisional(key.presence) { // a provisional row is live until the log removes it
			key.born, key.before = how.transaction, key.presence
		}
		r, complete := w.upserted(piece, i, previous.row, previous.exists)
		keepsValues := r.patch != 0
		key.presence, whole = presence{row: r, exists: true}, whole && complete && (previous.live() || !keepsValues)
	}
	return whole
}

func (m *Marks) provisional(p presence) bool {
	return m.Provisional != 0 && p.keptAt() == m.Provisional
}

// inBase reports whether a copy's base has this very removal, so that what looked like the row's insert was an update.
// The time alone does not tell, since some logs give whole seconds.
func (m *Marks) inBase(w *window, key *deletedKey, how circumstances) bool {
	if m.Provisional == 0 || key.before.keptAt() != how.at {
		return false
	}
	for column, c := range w.Shape.Columns {
		if c.Role == "" && !w.isNull(key.before.row, column) && !w.equal(key.before.row, key.row, column) {
			return false
		}
	}
	return true
}

func (m *Marks) remove(w *window, key *deletedKey, p part, how circumstances) {
	provisional := p.cause != Found && m.provisional(key.presence)
	if kept := key.stored.exists && !key.live() && key.row == key.stored.row; kept && (provisional || key.keptAt() == how.at) {
		for i, constant := range m.Defaults {
			key.row = w.withDefault(key.row, constant.ID, i, p)
		}
	}
	switch {
	case !key.live() && !provisional:
		return
	case key.born == how.transaction && !m.inBase(w, key, how): // no commit has left this row
		key.presence, key.born = key.before, 0
		return
	}
	if key.presence, key.born = w.fate(key.row, how), 0; !key.exists {
		return
	}
	if m.Provisional != 0 && key.stored.exists && key.stored.keptAt() == how.at {
		// The copy's base has this very removal. It is ahead of the log, so a key that the row came from may be another row's by now.
		key.row = w.recalledFrom(key.row, key.stored.row)
	}
	for _, id := range p.unborn {
		key.row = w.with(key.row, w.columns[id], rows.Null)
	}
}

// fate is what a table keeps of a row that goes.
func (w *window) fate(r row, how circumstances) presence {
	switch {
	case w.archives(r, how):
		return presence{row: r, exists: true, archivedAt: how.at}
	case w.own.deletedAt != noColumn && w.Rules.Marks && !how.evicted:
		return presence{row: r, exists: true, deletedAt: how.at}
	}
	return presence{}
}

func emitKept(yield func(cdc.Batch) bool, w *window, keys []deletedKey) {
	var kept []presence
	var written, removed []row
	for i, key := range keys {
		switch {
		case key.live() || !key.touched && key.presence == key.stored:
		case key.exists:
			kept, written = append(kept, key.presence), append(written, key.row)
		default:
			removed = append(removed, row{Pick: w.first[i]})
		}
	}
	if !w.emit(yield, cdc.Delete, removed, nil) {
		return
	}
	w.emit(yield, cdc.Upsert, written, func(c sink.Column, some []int32) arrow.Array {
		if c.ID == follow.DeletedAt {
			return times(numbers(kept, some, func(p *presence) int64 { return p.deletedAt }))
		}
		return times(numbers(kept, some, func(p *presence) int64 { return p.archivedAt }))
	})
}
