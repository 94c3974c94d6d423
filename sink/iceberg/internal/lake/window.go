package lake

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
)

// window is the batches that a writer holds in memory. Of each key's rows in it, only the last is written.
// Its rows are numbered from 0, in the order of arrival.
type window struct {
	pieces    []rows.Piece
	size      int64
	picks     []rows.Pick     // by row
	ops       []cdc.Op        // by row
	keys      rows.Keys       // by row
	unchanged map[int][]int32 // by column, ascending
}

// origin is where a value comes from: a row of the window if it is not negative, or else nowhere, or else the row
// that some row's key had before the window.
type origin int32

const nowhere origin = -1

func outside(keyRow int32) origin { return origin(-2 - keyRow) }

func (o origin) keyRow() int32 { return int32(-2 - o) }

func (w *window) add(a arranger, batch cdc.Batch, piece rows.Piece, key []arrow.Array) {
	first := int32(len(w.ops))
	w.keys.AddRows(key, 0, piece.Len)
	for row := range piece.Len {
		w.picks = append(w.picks, rows.Pick{Source: int32(len(w.pieces)), Row: int32(row)})
	}
	w.pieces, w.ops, w.size = append(w.pieces, piece), append(w.ops, batch.Ops...), w.size+piece.Size()
	for _, vector := range batch.Vectors {
		c, ok := a.columns[vector.ID]
		if !ok || len(vector.Unchanged) == 0 {
			continue
		}
		if w.unchanged == nil {
			w.unchanged = map[int][]int32{}
		}
		for _, row := range vector.Unchanged {
			w.unchanged[c] = append(w.unchanged[c], first+row)
		}
	}
}

func (w *window) memory() int64 { return w.size + w.keys.Size() + int64(len(w.picks))*8 }

func (w *window) reset() {
	w.keys.Reset()
	w.pieces, w.size, w.picks, w.ops, w.unchanged = nil, 0, w.picks[:0], w.ops[:0], nil
}

// resolve returns the last row of each key, in key order, and every row's origin for the columns with unchanged values.
func (w *window) resolve() (last []int32, origins map[int][]origin) {
	order := w.keys.Order()
	previous := make([]int32, len(order))
	last = make([]int32, 0, len(order))
	for i, row := range order {
		if i > 0 && bytes.Equal(w.keys.At(order[i-1]), w.keys.At(row)) {
			previous[row], last[len(last)-1] = order[i-1], row
		} else {
			previous[row], last = -1, append(last, row)
		}
	}
	origins = make(map[int][]origin, len(w.unchanged))
	for c, unchanged := range w.unchanged {
		from := make([]origin, len(order))
		for row := range from {
			from[row] = origin(row)
		}
		for _, row := range unchanged {
			keyRow := row
			if row > 0 && w.ops[row-1] == cdc.Move {
				keyRow--
			}
			switch before := previous[keyRow]; {
			case before < 0:
				from[row] = outside(keyRow)
			case w.ops[before] == cdc.Upsert:
				from[row] = from[before]
			default:
				from[row] = nowhere
			}
		}
		origins[c] = from
	}
	return last, origins
}

// take selects rows, or copies them if that frees much or they lack values. The values that come from outside are in `fetched`, which has one row for each, or no columns.
func (w *window) take(taken []int32, origins map[int][]origin, fetched map[int]arrow.Array) rows.Selection {
	own := make([]rows.Pick, len(taken))
	for i, row := range taken {
		own[i] = w.picks[row]
	}
	if len(origins) == 0 && 2*len(taken) > len(w.picks) {
		return rows.Selection{Pieces: w.pieces, Picks: own}
	}
	piece := rows.Piece{Len: len(taken), Columns: make([]arrow.Array, len(w.pieces[0].Columns))}
	for c := range piece.Columns {
		picks, sources := own, rows.Column(w.pieces, c)
		if origins[c] != nil {
			picks, sources = make([]rows.Pick, len(taken)), append(sources, fetched[c])
			for i, row := range taken {
				switch from := origins[c][row]; {
				case from >= 0:
					picks[i] = w.picks[from]
				case from == nowhere:
					picks[i] = rows.Null
				default:
					picks[i] = rows.Pick{Source: int32(len(w.pieces)), Row: int32(i)}
				}
			}
		}
		piece.Columns[c] = rows.Gather(sources, picks)
	}
	return rows.Whole(piece)
}
