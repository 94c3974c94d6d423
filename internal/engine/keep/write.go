package keep

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/sink"
)

const (
	rowsPerWrite = 8192 // bounds the copy that a write takes
	leastWhole   = 64   // rows of a piece that is worth a write of its own
)

// ownValues gives one of our own columns for the rows with some indexes.
type ownValues func(c sink.Column, some []int32) arrow.Array

// emit yields rows, of which no two have one key, in any order. It reports whether more are wanted.
func (w *window) emit(yield func(cdc.Batch) bool, op cdc.Op, all []row, own ownValues) bool {
	var picks []rows.Pick
	for _, some := range w.batches(all) {
		batch := cdc.Batch{Ops: slices.Repeat([]cdc.Op{op}, len(some))}
		patched := slices.ContainsFunc(some, func(i int32) bool { return all[i].patch != 0 })
		picks = picks[:0]
		for column, c := range w.Shape.Columns {
			v := cdc.Vector{ID: c.ID, Type: c.Type}
			switch {
			case op != cdc.Upsert && c.Key == 0:
			case c.Role != "":
				v.Values = own(c, some)
			default:
				if patched || len(picks) == 0 {
					picks = slices.Grow(picks[:0], len(some))[:len(some)]
					for n, i := range some {
						picks[n] = w.pick(all[i], column)
					}
				}
				v.Values = rows.Gather(rows.Column(w.pieces, column), picks)
			}
			if v.Values != nil {
				batch.Vectors = append(batch.Vectors, v)
			}
		}
		if !yield(batch) {
			return false
		}
	}
	return true
}

// batches groups rows by their indexes. Mostly each row of a piece is written once, and then its arrays need no copying.
func (w *window) batches(all []row) (batches [][]int32) {
	if len(all) == 0 {
		return nil
	}
	const untaken = -1
	var size int64 // of the largest rows, on average
	takers := make([][]int32, len(w.pieces))
	for _, piece := range w.pieces {
		size = max(size, piece.Size()/int64(max(1, piece.Len)))
	}
	var others []int32
	for i, r := range all {
		if length := w.pieces[r.Source].Len; takers[r.Source] == nil && length >= leastWhole {
			takers[r.Source] = slices.Repeat([]int32{untaken}, length)
		}
		if taken := takers[r.Source]; taken != nil && taken[r.Row] == untaken && r.patch == 0 {
			taken[r.Row] = int32(i)
		} else {
			others = append(others, int32(i))
		}
	}
	for _, taken := range takers {
		if slices.Contains(taken, untaken) {
			others = append(others, slices.DeleteFunc(taken, func(i int32) bool { return i == untaken })...)
		} else if taken != nil {
			batches = append(batches, taken)
		}
	}
	return slices.AppendSeq(batches, slices.Chunk(others, int(max(1, min(rowsPerWrite, w.Memory/4/max(1, size))))))
}

var timeType = &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}

// numbers takes one number from some of the items.
func numbers[T any](items []T, some []int32, of func(*T) int64) []int64 {
	values := make([]int64, len(some))
	for n, i := range some {
		values[n] = of(&items[i])
	}
	return values
}

// times is a column of times, with NULL for 0.
func times(micros []int64) arrow.Array {
	valid, nulls := make([]byte, (len(micros)+7)/8), 0
	for i, at := range micros {
		if at != 0 {
			bitutil.SetBit(valid, i)
		} else {
			nulls++
		}
	}
	buffers := []*memory.Buffer{memory.NewBufferBytes(valid), memory.NewBufferBytes(arrow.GetBytes(micros))}
	return array.MakeFromData(array.NewData(timeType, len(micros), buffers, nil, nulls, 0))
}
