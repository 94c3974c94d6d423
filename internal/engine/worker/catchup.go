package worker

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rowfilter"
	"github.com/tailwater-cdc/tailwater/internal/engine/convert"
	"github.com/tailwater-cdc/tailwater/internal/engine/ledger"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/internal/store/spool"
	"github.com/tailwater-cdc/tailwater/schema"
)

const (
	// maxDoubtful bounds the keys that are kept in memory.
	maxDoubtful = 100_000
	// filteredRounds bounds the rounds for rows that may have entered a filter, of which a busy table always has more.
	filteredRounds = 4
)

// catchUp replays the spool over a copy. It returns the pipeline as of the point that it reached, and the keys that are
// left for a repair.
//
// Some rows cannot be built from the copy and the spool, and are read again by key:
//   - one whose key moved, or that may have come to match `where`, while it kept a value that the log does not hold;
//   - one that is older than a change whose values had to be read;
//   - one that was repaired meanwhile.
//
// Since they may have moved once more by the time that they are read, so is whatever those keys become, until none moves.
func (w *Worker) catchUp(ctx context.Context, c *commit, record *follow.Table) (ledger.Pipeline, []cdc.Key, error) {
	attempt := record.Attempt()
	marks, err := w.keepRows(c, record, attempt.At)
	if err != nil {
		return ledger.Pipeline{}, nil, err
	}
	if marks != nil && attempt.Plan != nil {
		marks.Provisional, c.steps = attempt.At.UnixMicro(), attempt.Plan.Steps
		marks.Defaults, marks.Aside = defaultsOf(c.steps, c.shape, 0), attempt.Plan.Aside
	}
	d := &doubts{attempt: attempt, key: columnIDs(attempt.Shape.Key()), filtered: len(record.Rules.Where) > 0, everyMove: true, next: map[string]cdc.Key{}}
	replay := func(from, to uint64, adapt func(spool.Entry) cdc.Batch) error {
		return c.replay(ctx, from, to, func(entry spool.Entry) (cdc.Batch, error) {
			if len(d.next) >= maxDoubtful { // the replay goes on past these reads, so they may come at any point of it
				if err := w.readAgain(ctx, c, record, d.forget(), from); err != nil {
					return cdc.Batch{}, err
				}
			}
			return adapt(entry), nil
		})
	}
	from := attempt.From
	if attempt.Plan != nil && record.Scope != nil {
		for _, key := range record.Scope.Redo {
			d.add(key)
		}
	}
	if plan := attempt.Plan; plan.Partial() {
		from = max(from, min(plan.Doubt, attempt.Head))
		if err := replay(attempt.From, from, d.adaptEarly); err != nil {
			return ledger.Pipeline{}, nil, err
		}
		if d.truncated {
			return ledger.Pipeline{}, nil, fmt.Errorf("%w: the table was truncated before a partition was attached", errWiden)
		}
	}
	for round := 1; ; round++ {
		t, p, err := w.standing(ctx, attempt)
		if err == nil {
			err = replay(from, p.Head.Seq, d.adapt)
		}
		settled := d.filtered && round >= filteredRounds && !d.moved
		keys, forgot := d.nextRound()
		if err != nil || !forgot && (len(keys) == 0 || settled) {
			return p, keys, err
		}
		from = p.Head.Seq
		if err := w.readAgain(ctx, c, t.Record, keys, from); err != nil {
			return p, nil, err
		}
	}
}

// readAgain writes the rows of the keys as the source has them now, and reads the log up to then.
func (w *Worker) readAgain(ctx context.Context, c *commit, record *follow.Table, keys []cdc.Key, place uint64) error {
	if record.KeyIsHashed() {
		return fmt.Errorf("%w: rows have to be read again by a key that is hashed; on PostgreSQL, REPLICA IDENTITY FULL avoids that", errRestart)
	}
	if err := w.team.Source.Follow(ctx, record.Source, w.team.Ledger.Pipeline().Head); err != nil {
		return err
	}
	for len(keys) > 0 {
		r := &repair{readAfter: place}
		var err error
		if r.keys, r.rows, err = w.readFirstKeys(ctx, record, keys[:min(len(keys), repairKeys)]); err == nil {
			err = r.write(ctx, c)
		}
		if err != nil {
			return err
		}
		keys = keys[len(r.keys):]
	}
	return w.team.Reader.Fence(ctx)
}

// doubts gathers the keys to read again, as the spool is replayed.
type doubts struct {
	attempt   *follow.Attempt
	key       []schema.ColumnID
	filtered  bool
	moved     bool               // a key of this round came from a move
	truncated bool               // before a part was attached, whose rows the replay has now removed
	forgot    bool               // this round has had more keys than fit
	everyMove bool               // and not only one from a doubtful key
	last      map[string]cdc.Key // the keys of the round before
	next      map[string]cdc.Key
}

func (d *doubts) add(key cdc.Key) { d.next[convert.KeyName(key)] = key }

func (d *doubts) forget() []cdc.Key {
	keys := slices.Collect(maps.Values(d.next))
	d.next, d.forgot, d.everyMove = map[string]cdc.Key{}, true, true
	return keys
}

func (d *doubts) nextRound() (keys []cdc.Key, forgot bool) {
	forgot = d.forgot
	d.everyMove, d.forgot, d.moved, d.last, d.next = forgot, false, false, d.next, map[string]cdc.Key{}
	return slices.Collect(maps.Values(d.last)), forgot
}

// adapt gives the rows of an entry the values that the plan derives, and notes where they move.
func (d *doubts) adapt(entry spool.Entry) cdc.Batch {
	batch := entry.Batch
	columns, ok := convert.Columns(batch, d.key)
	for row := 0; ok && row+1 < batch.Len(); row++ {
		if batch.Ops[row] != cdc.Move {
			continue
		}
		old, _ := convert.Key(columns, row)
		now, whole := convert.Key(columns, row+1)
		if name := convert.KeyName(old); whole && (d.everyMove || d.last[name] != nil || d.next[name] != nil) {
			d.add(now)
			d.moved = true
		}
	}
	for row, partial := range convert.PartialRows(batch) {
		if !partial || !d.filtered || !ok {
			continue
		}
		if key, whole := convert.Key(columns, row); whole {
			d.add(key)
		}
	}
	if !d.attempt.Plan.Partial() {
		return batch
	}
	if entry.Runs[0].Place < d.attempt.Head { // a column's type may have changed before it was dropped
		batch = convert.Carry(batch, d.attempt.Shape, nil, nil)
	}
	return convert.Derive(batch, entry.Runs[0].Place, d.attempt.Plan.Steps)
}

// adaptEarly is adapt for rows that may be older than what the plan reads.
func (d *doubts) adaptEarly(entry spool.Entry) cdc.Batch {
	plan, batch := d.attempt.Plan, entry.Batch
	within := d.withinLost(batch)
	attaches := len(plan.Attached) > 0 // a key that was deleted may have come back with a part
	d.truncated = d.truncated || attaches && batch.Truncate
	for row, key := range convert.Keys(batch, d.key) {
		if attaches || batch.Ops[row] == cdc.Upsert && (readsEveryKey(plan) || within(row)) {
			d.add(key)
		}
	}
	if plan.Keep != nil {
		batch = convert.Carry(batch, d.attempt.Shape, plan.Text, plan.Aside)
	}
	entry.Batch = convert.Without(batch, func(v cdc.Vector) bool {
		column, _ := d.attempt.Shape.Column(v.ID)
		mayBeKept := plan.Keep != nil && v.Type == column.Type // the source cannot give a deleted row again
		return slices.Contains(plan.Read, v.ID) && !mayBeKept
	})
	return d.adapt(entry)
}

// withinLost returns a test of whether a row may have been in a lost part.
func (d *doubts) withinLost(batch cdc.Batch) func(row int) bool {
	var tests []func(int) bool
	for _, part := range d.attempt.Plan.Lost {
		v, present := batch.Vector(part.Bounds.Column)
		filter, err := rowfilter.New(*part.Bounds, v.Type)
		tests = append(tests, func(row int) bool { return !present || err != nil || filter.Meets(v.Values, row) })
	}
	return func(row int) bool {
		return slices.ContainsFunc(tests, func(meets func(int) bool) bool { return meets(row) })
	}
}
