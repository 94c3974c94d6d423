package keep

import (
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

// window is changes that are worked on together, and the previous rows of their keys. Values stay in their arrays
// until they are written; a row only says where they are.
type window struct {
	Target
	parts  []part
	length int // of all parts

	columns  map[schema.ColumnID]int // places in the shape
	key      []int                   // the columns of the source's key
	own      ownColumns
	pieces   []rows.Piece    // the parts, and then whatever was added
	numbers  *rows.Numbering // of the keys that matter, in the order in which they were met
	first    []rows.Pick     // a row with each of those keys
	foreseen [][]int32       // by part and row, the key's number in the round of foresight, or -1
	buffer   []byte

	defaults     []rows.Pick
	patches      []patch
	recalledRows int
	recalledSize int64
}

// ownColumns is the places of our own columns in the shape.
type ownColumns struct{ deletedAt, archivedAt, op, version, validFrom, validTo int }

const noColumn = -1

// row is the values of one row: those of a pick, but for its patches.
type row struct {
	rows.Pick
	patch int32 // its latest patch, from 1
}

type patch struct {
	column  int
	value   rows.Pick
	earlier int32
}

func newWindow(target Target, parts []part, needsPrevious func(*part, int) bool) *window {
	w := &window{Target: target, parts: parts, columns: map[schema.ColumnID]int{}}
	for i, c := range target.Shape.Columns {
		w.columns[c.ID] = i
	}
	place := func(id schema.ColumnID) int {
		return slices.IndexFunc(target.Shape.Columns, func(c sink.Column) bool { return c.ID == id })
	}
	w.own = ownColumns{place(follow.DeletedAt), place(follow.ArchivedAt), place(follow.Op), place(follow.Version), place(follow.ValidFrom), place(follow.ValidTo)}
	for _, c := range target.Shape.Key() {
		if c.ID != follow.Slot {
			w.key = append(w.key, w.columns[c.ID])
		}
	}
	matter := 0
	for i, p := range parts {
		w.length += len(p.rows)
		w.hold(p.batch)
		for row := range p.rows {
			if needsPrevious(&parts[i], row) {
				matter++
			}
		}
	}
	w.numbers, w.first = rows.NewNumbering(matter), make([]rows.Pick, 0, matter)
	return w
}

// hold adds a batch to the pieces, and returns its number.
func (w *window) hold(batch cdc.Batch) int32 {
	w.pieces = append(w.pieces, w.pieceOf(batch))
	return int32(len(w.pieces) - 1)
}

func (w *window) size() (size int64) {
	for _, piece := range w.pieces {
		size += piece.Size()
	}
	return size
}

func (w *window) pieceOf(batch cdc.Batch) rows.Piece {
	piece := rows.Piece{Len: batch.Len(), Columns: make([]arrow.Array, len(w.Shape.Columns))}
	for _, v := range batch.Vectors {
		if column, ok := w.columns[v.ID]; ok {
			piece.Columns[column] = v.Values
		}
	}
	return piece
}

func (w *window) batchOf(piece rows.Piece) cdc.Batch {
	batch := cdc.Batch{Ops: make([]cdc.Op, piece.Len)}
	for column, c := range w.Shape.Columns {
		if values := piece.Columns[column]; values != nil {
			batch.Vectors = append(batch.Vectors, cdc.Vector{ID: c.ID, Type: c.Type, Values: values})
		}
	}
	return batch
}

func (w *window) keyOf(piece rows.Piece) []arrow.Array {
	key := make([]arrow.Array, len(w.key))
	for i, column := range w.key {
		key[i] = piece.Columns[column]
	}
	return key
}

// numbersOf gives the number of each row's key in a piece, or -1. It first numbers the keys of the rows that matter.
func (w *window) numbersOf(piece int32, matters func(row int) bool) []int32 {
	numbers, fresh := w.numbers.Of(w.keyOf(w.pieces[piece]), w.pieces[piece].Len, matters)
	for _, row := range fresh {
		w.first = append(w.first, rows.Pick{Source: piece, Row: row})
	}
	return numbers
}

// keysOf gives the source's key of each of some rows.
func (w *window) keysOf(picks []rows.Pick) cdc.Batch {
	keys := cdc.Batch{Ops: make([]cdc.Op, len(picks))}
	for _, column := range w.key {
		c := w.Shape.Columns[column]
		keys.Vectors = append(keys.Vectors, cdc.Vector{ID: c.ID, Type: c.Type, Values: rows.Gather(rows.Column(w.pieces, column), picks)})
	}
	return keys
}

// keysIn leaves only the source's key of a batch.
func (w *window) keysIn(batch cdc.Batch) cdc.Batch {
	keys := cdc.Batch{Ops: make([]cdc.Op, batch.Len())}
	for _, column := range w.key {
		v, _ := batch.Vector(w.Shape.Columns[column].ID)
		keys.Vectors = append(keys.Vectors, v)
	}
	return keys
}

// restore holds previous rows, and visits those of the numbered keys.
func (w *window) restore(previous iter.Seq2[cdc.Batch, error], visit func(key int32, previous row)) error {
	for batch, err := range previous {
		if err != nil {
			return err
		}
		w.recalledRows, w.recalledSize = w.recalledRows+batch.Len(), w.recalledSize+batch.Size()
		if w.recalledSize > w.Memory && w.length > 2 { // a Move and its row cannot be parted
			return errNoRoom
		}
		piece := w.hold(batch)
		for i, key := range w.numbersOf(piece, nil) {
			if key >= 0 {
				visit(key, row{Pick: rows.Pick{Source: piece, Row: int32(i)}})
			}
		}
	}
	return nil
}

func (w *window) pick(r row, column int) rows.Pick {
	for at := r.patch; at > 0; at = w.patches[at-1].earlier {
		if p := w.patches[at-1]; p.column == column {
			return p.value
		}
	}
	return r.Pick
}

// value returns nil for a column that is NULL throughout.
func (w *window) value(r row, column int) (arrow.Array, int) {
	pick := w.pick(r, column)
	if pick.Source < 0 {
		return nil, 0
	}
	return w.pieces[pick.Source].Columns[column], int(pick.Row)
}

func (w *window) isNull(r row, column int) bool { return rows.IsNull(w.value(r, column)) }

// with returns the row with another value in one column.
func (w *window) with(r row, column int, value rows.Pick) row {
	w.patches = append(w.patches, patch{column, value, r.patch})
	return row{r.Pick, int32(len(w.patches))}
}

// holdDefaults takes the constants of new columns, each as one row.
func (w *window) holdDefaults(constants []cdc.Vector) {
	for _, constant := range constants {
		w.defaults = append(w.defaults, rows.Pick{Source: w.hold(cdc.Batch{Ops: make([]cdc.Op, 1), Vectors: []cdc.Vector{constant}})})
	}
}

// withDefault gives a row from before a column its constant, which is the nth, if the column had come by the time of a part.
func (w *window) withDefault(r row, id schema.ColumnID, nth int, p part) row {
	if column := w.columns[id]; !slices.Contains(p.unborn, id) && w.isNull(r, column) {
		return w.with(r, column, w.defaults[nth])
	}
	return r
}

// recalledFrom returns the row with another's values in place of those that it kept from a recalled row.
func (w *window) recalledFrom(r, other row) row {
	for at := r.patch; at > 0; at = w.patches[at-1].earlier {
		if p := w.patches[at-1]; int(p.value.Source) >= len(w.parts) {
			r = w.with(r, p.column, w.pick(other, p.column))
		}
	}
	return r
}

// number is the value of one of our own columns that holds a long or a time, or 0 for NULL.
func (w *window) number(r row, column int) int64 {
	if column == noColumn {
		return 0
	}
	switch values, i := w.value(r, column); values := values.(type) {
	case *array.Int64:
		if values.IsValid(i) {
			return values.Value(i)
		}
	case *array.Timestamp:
		if values.IsValid(i) {
			return int64(values.Value(i))
		}
	}
	return 0
}

// upserted is the row that an upsert leaves. It is not whole if it keeps a value, and there is no previous row.
func (w *window) upserted(piece int32, i int, previous row, hasPrevious bool) (r row, whole bool) {
	r, whole = row{Pick: rows.Pick{Source: piece, Row: int32(i)}}, true
	vectors := w.parts[piece].batch.Vectors
	for v := range vectors {
		if len(vectors[v].Unchanged) == 0 {
			continue
		}
		switch _, unchanged := slices.BinarySearch(vectors[v].Unchanged, int32(i)); {
		case unchanged && hasPrevious:
			column := w.columns[vectors[v].ID]
			r = w.with(r, column, w.pick(previous, column))
		case unchanged:
			whole = false
		}
	}
	return r, whole
}
