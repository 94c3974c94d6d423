package keep

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/internal/store/spool"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

// Versions writes changes to a history.
type Versions struct {
	gatherer
	// Defaults are the constants of columns that were added while these changes were logged. A version that was current
	// when such a column came takes its constant as it ends; Align fills those that do not end.
	Defaults []cdc.Vector
	// Lenient passes over a row that keeps a value of a version which is missing, and counts it in Skipped.
	Lenient bool
	Skipped int

	clock *Clock
	born  map[schema.ColumnID]int64 // for each of Defaults, the last version before it

	// These are empty. Each window in turn uses their memory.
	spareKeys  []line
	spareEnded []version

	aligning bool
	fills    []sink.Fill
	empty    bool // no key that is written has a version yet
}

// Clock numbers a history's versions.
type Clock struct {
	Epoch int
	Last  int64

	place  uint64
	logged bool // Last is the transaction's at the place
}

// Next returns the version of the transaction at a place, or of changes that were found just before it. It follows
// the log's places, so that a transaction has one number in all tables, except where a failover has turned them back.
func (c *Clock) Next(place uint64, logged bool) int64 {
	const placeBits, epochs = 53, 1<<9 - 1
	if logged && c.logged && c.place == place {
		return c.Last
	}
	natural := int64(min(c.Epoch, epochs))<<(placeBits+1) + int64(min(place, 1<<placeBits-2))*2 + 1
	if logged {
		natural++
	}
	c.Last, c.place, c.logged = max(natural, c.Last+1), place, logged
	return c.Last
}

// NewVersions returns the step for one commit. The target's shape is the history's.
func NewVersions(target Target, clock *Clock) *Versions {
	v := &Versions{clock: clock, born: map[schema.ColumnID]int64{}}
	v.gatherer = gatherer{Target: target, process: v.version, chosen: latestKeys, needsPrevious: func(*part, int) bool { return true }}
	return v
}

// Write takes the next change.
func (v *Versions) Write(ctx context.Context, c Change) error {
	for _, constant := range v.Defaults {
		if _, known := v.born[constant.ID]; !known && !slices.Contains(c.Unborn, constant.ID) {
			v.born[constant.ID] = v.clock.Last
		}
	}
	return v.add(ctx, c, func(run spool.Run) int64 { return v.clock.Next(run.Place, c.Cause == Logged) })
}

// latestKeys picks the source's keys from those of a history.
func latestKeys(keys cdc.Batch) cdc.Batch {
	slots, _ := keys.Vector(follow.Slot)
	return filter(keys, func(row int) bool { return slots.Values.(*array.Int64).Value(row) == 0 }, follow.Slot)
}

type operation uint8

const (
	none operation = iota
	inserted
	updated
	deleted
	copied
)

func (o operation) String() string {
	return [...]string{"", follow.OpInsert, follow.OpUpdate, follow.OpDelete, follow.OpCopy}[o]
}

// version is one row of a history.
type version struct {
	row
	op                           operation
	number, from, to, archivedAt int64
	slot                         int64
}

func (v version) current() bool { return v.op != none && v.op != deleted }

// line is a key's last two versions. Earlier is set while it has yet to be written as ended.
type line struct {
	latest, earlier version
	stored, changed bool
	buried          buried
}

// buried is what the latest version was when its transaction had removed the key's row, before that put another in its place.
type buried struct {
	row
	op         operation
	archivedAt int64
}

// lines is the work on one window.
type lines struct {
	*window
	versions *Versions
	keys     []line
	ended    []version
}

func (v *Versions) version(ctx context.Context, w *window) (iter.Seq[cdc.Batch], error) {
	keysOf := make([][]int32, len(w.parts))
	for i := range w.parts {
		keysOf[i] = w.numbersOf(int32(i), func(int) bool { return true })
	}
	v.spareKeys, v.spareEnded = slices.Grow(v.spareKeys, len(w.first)), slices.Grow(v.spareEnded, w.length+len(w.first))
	l := &lines{window: w, versions: v, keys: v.spareKeys[:len(w.first)], ended: v.spareEnded}
	clear(l.keys)
	if !v.empty {
		if err := v.recall(ctx, w, l.restore); err != nil {
			return nil, err
		}
	}
	w.holdDefaults(v.Defaults)
	for piece, p := range w.parts {
		var moved version
		for i, number := range keysOf[piece] {
			key := &l.keys[number]
			l.takeDefaults(key, p)
			previous := key.latest
			if p.batch.Ops[i] != cdc.Upsert {
				moved = previous
				l.remove(key, p.rows[i])
				continue
			}
			if i > 0 && p.batch.Ops[i-1] == cdc.Move {
				previous = moved
			}
			switch r, whole := w.upserted(int32(piece), i, previous.row, previous.current()); {
			case whole:
				l.upsert(key, r, p.rows[i], p.cause)
			case v.Lenient:
				v.Skipped++
			default:
				return nil, sink.ErrRowMissing
			}
		}
	}
	return l.changes, nil
}

func (l *lines) restore(key int32, r row) {
	stored := version{row: r, number: l.number(r, l.own.version), from: l.number(r, l.own.validFrom), to: l.number(r, l.own.validTo),
		archivedAt: l.number(r, l.own.archivedAt), op: updated}
	if names, i := l.value(r, l.own.op); !rows.IsNull(names, i) {
		for op := inserted; op <= copied; op++ {
			if op.String() == names.(*array.String).Value(i) {
				stored.op = op
			}
		}
	}
	l.keys[key] = line{latest: stored, stored: true}
}

func (l *lines) takeDefaults(key *line, p part) {
	for i, constant := range l.versions.Defaults {
		if latest := &key.latest; latest.current() && latest.archivedAt == 0 && latest.number <= l.versions.born[constant.ID] {
			filled := l.withDefault(latest.row, constant.ID, i, p)
			latest.row, key.changed = filled, key.changed || filled != latest.row
		}
	}
}

// begin starts a key's next version.
func (l *lines) begin(key *line, r row, op operation, how circumstances) {
	l.end(key)
	key.earlier, key.changed, key.buried = key.latest, true, buried{}
	key.latest = version{row: r, op: op, number: how.transaction, from: max(how.at, key.earlier.from)}
}

// end moves a key's earlier version out of slot 0.
func (l *lines) end(key *line) {
	if ended := key.earlier; ended.op != none {
		if ended.slot = ended.number; ended.current() {
			ended.to = key.latest.from
		}
		l.ended, key.earlier = append(l.ended, ended), version{}
	}
}

func (l *lines) upsert(key *line, r row, how circumstances, cause Cause) {
	latest := &key.latest
	switch {
	case cause != Logged && latest.current() && l.absorb(key, r):
		return
	case latest.op != none && latest.number == how.transaction: // only the state in which a transaction leaves a row counts
		if latest.op == deleted || latest.archivedAt != 0 {
			key.buried = buried{latest.row, latest.op, latest.archivedAt}
		}
		if latest.op == deleted {
			latest.op = updated
		}
		latest.row, latest.to, key.changed = r, 0, true
	case cause == Found:
		l.begin(key, r, copied, how)
	case latest.current() && latest.archivedAt == 0:
		l.begin(key, r, updated, how)
	default:
		l.begin(key, r, inserted, how)
	}
	latest.archivedAt = l.number(r, l.own.archivedAt)
}

func (l *lines) remove(key *line, how circumstances) {
	latest := &key.latest
	sameTransaction := latest.number == how.transaction
	switch {
	case !latest.current() || latest.archivedAt != 0 && !l.versions.aligning:
		return
	case sameTransaction && latest.op == inserted: // no commit has left this row
		key.latest, key.earlier = key.earlier, version{}
	case sameTransaction && key.buried.op != none: // nor this one
		if latest.row, latest.op, latest.archivedAt = key.buried.row, key.buried.op, key.buried.archivedAt; latest.op == deleted {
			latest.to = latest.from
		}
	case !l.versions.aligning && l.archives(latest.row, how):
		latest.archivedAt = how.at
	case sameTransaction:
		latest.op, latest.to = deleted, latest.from
	default:
		l.begin(key, latest.row, deleted, how)
		latest.to = latest.from
	}
	key.changed = true
}

func (l *lines) changes(yield func(cdc.Batch) bool) {
	var removed []row
	for i := range l.keys {
		key := &l.keys[i]
		switch l.end(key); {
		case key.changed && key.latest.op != none:
			l.ended = append(l.ended, key.latest)
		case key.changed && key.stored:
			removed = append(removed, row{Pick: l.first[i]})
		}
	}
	slotZero := func(_ sink.Column, some []int32) arrow.Array {
		return rows.Int64s(arrow.PrimitiveTypes.Int64, make([]int64, len(some)))
	}
	if !l.emit(yield, cdc.Delete, removed, slotZero) {
		return
	}
	written := make([]row, len(l.ended))
	for i, v := range l.ended {
		written[i] = v.row
	}
	l.emit(yield, cdc.Upsert, written, l.ownValues)
}

func (l *lines) ownValues(c sink.Column, some []int32) arrow.Array {
	switch c.ID {
	case follow.ValidFrom:
		return times(numbers(l.ended, some, func(v *version) int64 { return v.from }))
	case follow.ValidTo:
		return times(numbers(l.ended, some, func(v *version) int64 { return v.to }))
	case follow.ArchivedAt:
		return times(numbers(l.ended, some, func(v *version) int64 { return v.archivedAt }))
	case follow.Version:
		return rows.Int64s(arrow.PrimitiveTypes.Int64, numbers(l.ended, some, func(v *version) int64 { return v.number }))
	case follow.Op:
		picks := make([]rows.Pick, len(some))
		for n, i := range some {
			picks[n].Row = int32(l.ended[i].op)
		}
		return rows.Gather([]arrow.Array{operationNames()}, picks)
	}
	return rows.Int64s(arrow.PrimitiveTypes.Int64, numbers(l.ended, some, func(v *version) int64 { return v.slot }))
}

func operationNames() arrow.Array {
	names := array.NewStringBuilder(memory.DefaultAllocator)
	for op := range copied + 1 {
		names.Append(op.String())
	}
	return names.NewArray()
}
