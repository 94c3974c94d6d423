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
}

// bytesPerRow is about what a window takes for each row beyond its values.
const bytesPerRow = 200

// partOf has all rows of a batch. Its weight is the memory that they take in a window.
func partOf(batch cdc.Batch) part {
	return part{batch: batch, rows: make([]circumstances, batch.Len()), weight: batch.Size() + int64(batch.Len())*bytesPerRow}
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
	q.parts, q.rows, q.weight = append(q.parts, p), q.rows+len(p.rows), q.weight+p.weight
}

// cut takes a window of at most so many rows. It ends where a transaction does, if it can, since a window knows nothing
// of how the one before found its keys. Open says that the last transaction may go on.
func (q queue) cut(count int, open bool) (window []part, rest queue) {
	if open || count < q.rows {
		count = q.lastOpening(count)
	}
	rest.place = q.place
	for _, p := range q.parts {
		if 0 < count && count < len(p.rows) && p.batch.Ops[count-1] == cdc.Move { // it would lose its row
			count++
		}
		switch {
		case count >= len(p.rows):
			window = append(window, p)
		case count > 0:
			window = append(window, p.slice(0, count))
			rest.push(p.slice(count, len(p.rows)), nil)
		default:
			rest.push(p, nil)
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
