package keep

import (
	"slices"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/store/spool"
	"github.com/tailwater-cdc/tailwater/schema"
)

// queue is changes that wait for their window. A copy of it may be changed once its parts have been clipped.
type queue struct {
	parts  []part
	rows   int
	weight int64
	place  uint64 // of the last transaction
	wrote  bool   // that has had an upsert
}

// part is some consecutive rows of one change.
type part struct {
	batch  cdc.Batch
	rows   []circumstances
	weight int64
	cause  Cause
	unborn []schema.ColumnID
}

// circumstances is what is known of a row beyond its values.
type circumstances struct {
	transaction int64 // for a history, its version
	at          int64
	opens       bool // it is the first of its transaction
	rekeyed     bool
	evicted     bool
	// whole is set for a delete that has its row's values, which an earlier transaction is known to have left.
	whole bool
}

// bytesPerRow is about what a window takes for each row beyond its values.
const bytesPerRow = 200

// partOf has all rows of a batch. Its weight is the memory that they take in a window.
func partOf(batch cdc.Batch) part {
	p := part{batch: batch, rows: make([]circumstances, batch.Len()), weight: batch.Size() + int64(batch.Len())*bytesPerRow}
	for _, row := range batch.Rekeyed {
		p.rows[row].rekeyed = true
	}
	return p
}

// some reports whether any of its rows passes a test.
func (p *part) some(test func(p *part, row int) bool) bool {
	for row := range p.rows {
		if test(p, row) {
			return true
		}
	}
	return false
}

func (p part) slice(from, to int) part {
	p.weight = p.weight * int64(to-from) / int64(len(p.rows))
	p.batch, p.rows = p.batch.Slice(from, to), p.rows[from:to]
	return p
}

// push adds a part that has at least one row.
func (q *queue) push(p part, runs []spool.Run) {
	for _, run := range runs {
		if run.Start < len(p.rows) && run.Place != q.place {
			p.rows[run.Start].opens, q.place = true, run.Place
		}
	}
	for row, op := range p.batch.Ops {
		q.wrote = op == cdc.Upsert || q.wrote && !p.rows[row].opens
		p.rows[row].whole = p.batch.WholeDeletes && op == cdc.Delete && !q.wrote && !p.rows[row].rekeyed
	}
	q.hold(p)
}

func (q *queue) hold(p part) {
	q.parts, q.rows, q.weight = append(q.parts, p), q.rows+len(p.rows), q.weight+p.weight
}

// cut takes a window of at most so many rows. It ends where a transaction does, if it can, since a window knows nothing
// of how the one before found its keys. Open says that the last transaction may go on.
func (q queue) cut(count int, open bool) (window []part, rest queue) {
	if open || count < q.rows {
		count = q.lastOpening(count)
	}
	rest.place, rest.wrote = q.place, q.wrote
	for _, p := range q.parts {
		if 0 < count && count < len(p.rows) && p.batch.Ops[count-1] == cdc.Move { // it would lose its row
			count++
		}
		switch {
		case count >= len(p.rows):
			window = append(window, p)
		case count > 0:
			window = append(window, p.slice(0, count))
			rest.hold(p.slice(count, len(p.rows)))
		default:
			rest.hold(p)
		}
		count -= len(p.rows)
	}
	return window, rest
}

// lastOpening is the last row, up to one and after the first, that opens a transaction. If none does, it is that one.
func (q queue) lastOpening(upTo int) int {
	first := q.rows
	for _, p := range slices.Backward(q.parts) {
		first -= len(p.rows)
		for row := min(upTo-first, len(p.rows)-1); row >= 0 && first+row > 0; row-- {
			if p.rows[row].opens {
				return first + row
			}
		}
	}
	return upTo
}

// transaction gives the rows that wait of the transaction at a place.
func (q queue) transaction(place uint64) (batches []cdc.Batch) {
	if place != q.place {
		return nil
	}
	for _, p := range slices.Backward(q.parts) {
		first := len(p.rows) - 1
		for first > 0 && !p.rows[first].opens {
			first--
		}
		if batches = append(batches, p.batch.Slice(first, len(p.rows))); p.rows[first].opens {
			break
		}
	}
	return batches
}
