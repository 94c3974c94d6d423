// Package rows rearranges Arrow columns and encodes keys, with no allocation for each row.
package rows

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Piece is some rows as columns. A nil column is NULL throughout.
type Piece struct {
	Len     int
	Columns []arrow.Array
}

const arrayOverhead = 300

// Size is the memory that the piece holds, in bytes.
func (p Piece) Size() int64 {
	size := int64(p.Len)
	for _, column := range p.Columns {
		if column != nil {
			size += int64(column.Data().SizeInBytes()) + arrayOverhead
		}
	}
	return size
}

// CountNulls comes before goroutines share the piece, since a slice of an array counts its NULLs when it is first asked.
func (p Piece) CountNulls() {
	for _, column := range p.Columns {
		if list, ok := column.(*array.List); ok {
			list.ListValues().NullN()
		}
		if column != nil {
			column.NullN()
		}
	}
}

// Pick names one row of one of several sources. A negative Source picks NULL.
type Pick struct {
	Source, Row int32
}

// Null is the pick that gives NULL.
var Null = Pick{Source: -1}

// Column lists one column of every piece.
func Column(pieces []Piece, column int) []arrow.Array {
	arrays := make([]arrow.Array, len(pieces))
	for i, piece := range pieces {
		arrays[i] = piece.Columns[column]
	}
	return arrays
}

// Take copies the picked rows into one piece.
func Take(pieces []Piece, picks []Pick) Piece {
	taken := Piece{Len: len(picks), Columns: make([]arrow.Array, len(pieces[0].Columns))}
	for c := range taken.Columns {
		taken.Columns[c] = Gather(Column(pieces, c), picks)
	}
	return taken
}

// Gather copies the picked values of arrays of one type. It returns nil if all the sources are nil.
func Gather(sources []arrow.Array, picks []Pick) arrow.Array {
	var typ arrow.DataType
	for _, source := range sources {
		if source != nil {
			typ = source.DataType()
			break
		}
	}
	if typ == nil {
		return nil
	}
	if whole := pickedWhole(sources, picks); whole != nil {
		return whole
	}
	valid, nulls := gatherValidity(sources, picks)
	buffers := []*memory.Buffer{nil}
	if nulls > 0 {
		buffers[0] = memory.NewBufferBytes(valid)
	}
	var children []arrow.ArrayData
	switch typ.ID() {
	case arrow.BOOL:
		buffers = append(buffers, gatherBits(sources, picks, valid))
	case arrow.STRING, arrow.BINARY:
		buffers = append(buffers, gatherBytes(sources, picks, valid)...)
	case arrow.LIST:
		offsets, elements := gatherLists(sources, picks, valid)
		buffers, children = append(buffers, offsets), []arrow.ArrayData{elements.Data()}
	default:
		switch typ.(arrow.FixedWidthDataType).Bytes() {
		case 4:
			buffers = append(buffers, gatherWords[int32](sources, picks, valid))
		case 8:
			buffers = append(buffers, gatherWords[int64](sources, picks, valid))
		default:
			buffers = append(buffers, gatherWords[decimal128.Num](sources, picks, valid))
		}
	}
	return array.MakeFromData(array.NewData(typ, len(picks), buffers, children, nulls, 0))
}

// Without has NULL in place of the marked values.
func Without(values arrow.Array, marked []bool) arrow.Array {
	picks := make([]Pick, len(marked))
	for row := range picks {
		if picks[row].Row = int32(row); marked[row] {
			picks[row] = Null
		}
	}
	return Gather([]arrow.Array{values}, picks)
}

// pickedWhole returns the source whose rows are the picks, all and in order, so that a large value is not copied.
func pickedWhole(sources []arrow.Array, picks []Pick) arrow.Array {
	if len(picks) == 0 || picks[0].Source < 0 {
		return nil
	}
	source := sources[picks[0].Source]
	if source == nil || source.Len() != len(picks) {
		return nil
	}
	for i, pick := range picks {
		if pick != (Pick{picks[0].Source, int32(i)}) {
			return nil
		}
	}
	return source
}

// validity is a bit for each row that has a value, or nil if all have.
type validity []byte

func (v validity) has(row int) bool { return v == nil || bitutil.BitIsSet(v, row) }

func gatherValidity(sources []arrow.Array, picks []Pick) (valid validity, nulls int) {
	absent := NullsOf(sources)
	if !absent.Among(picks) {
		return nil, 0
	}
	valid = make(validity, (len(picks)+7)/8)
	for i, pick := range picks {
		if pick.Source < 0 || absent.Has(pick) {
			nulls++
		} else {
			bitutil.SetBit(valid, i)
		}
	}
	return valid, nulls
}

// Word is a value of fixed width.
type Word interface {
	int32 | int64 | float32 | float64 | decimal128.Num
}

// Words views each array's second buffer from its first row on.
func Words[T Word](sources []arrow.Array) [][]T {
	views := make([][]T, len(sources))
	for i, source := range sources {
		views[i] = wordsOf[T](source)
	}
	return views
}

func wordsOf[T Word](source arrow.Array) []T {
	if source == nil || source.Len() == 0 || source.Data().Buffers()[1] == nil {
		return nil
	}
	return arrow.GetData[T](source.Data().Buffers()[1].Bytes())[source.Data().Offset():]
}

func gatherWords[T Word](sources []arrow.Array, picks []Pick, valid validity) *memory.Buffer {
	values, out := Words[T](sources), make([]T, len(picks))
	for i, pick := range picks {
		if valid.has(i) {
			out[i] = values[pick.Source][pick.Row]
		}
	}
	return memory.NewBufferBytes(arrow.GetBytes(out))
}

func gatherBits(sources []arrow.Array, picks []Pick, valid validity) *memory.Buffer {
	out := make([]byte, (len(picks)+7)/8)
	for i, pick := range picks {
		if valid.has(i) && sources[pick.Source].(*array.Boolean).Value(int(pick.Row)) {
			bitutil.SetBit(out, i)
		}
	}
	return memory.NewBufferBytes(out)
}

// gatherOffsets returns the offsets of each source and of the result.
func gatherOffsets(sources []arrow.Array, picks []Pick, valid validity) (from [][]int32, to []int32) {
	from, to = Words[int32](sources), make([]int32, len(picks)+1)
	var end int32
	for i, pick := range picks {
		if valid.has(i) {
			offsets := from[pick.Source]
			end += offsets[pick.Row+1] - offsets[pick.Row]
		}
		to[i+1] = end
	}
	return from, to
}

// Contents gives the bytes that the offsets of each array of texts point into.
func Contents(sources []arrow.Array) [][]byte {
	contents := make([][]byte, len(sources))
	for i, source := range sources {
		if source != nil && source.Data().Buffers()[2] != nil {
			contents[i] = source.Data().Buffers()[2].Bytes()
		}
	}
	return contents
}

func gatherBytes(sources []arrow.Array, picks []Pick, valid validity) []*memory.Buffer {
	from, to := gatherOffsets(sources, picks, valid)
	contents := Contents(sources)
	out := make([]byte, to[len(picks)])
	for i, pick := range picks {
		if to[i+1] > to[i] {
			copy(out[to[i]:to[i+1]], contents[pick.Source][from[pick.Source][pick.Row]:])
		}
	}
	return []*memory.Buffer{memory.NewBufferBytes(arrow.GetBytes(to)), memory.NewBufferBytes(out)}
}

// Elements gives the arrays that the offsets of each array of lists point into.
func Elements(sources []arrow.Array) []arrow.Array {
	elements := make([]arrow.Array, len(sources))
	for i, source := range sources {
		if source != nil {
			elements[i] = source.(*array.List).ListValues()
		}
	}
	return elements
}

func gatherLists(sources []arrow.Array, picks []Pick, valid validity) (*memory.Buffer, arrow.Array) {
	from, to := gatherOffsets(sources, picks, valid)
	inner := make([]Pick, 0, to[len(picks)])
	for i, pick := range picks {
		for n := range to[i+1] - to[i] {
			inner = append(inner, Pick{pick.Source, from[pick.Source][pick.Row] + n})
		}
	}
	return memory.NewBufferBytes(arrow.GetBytes(to)), Gather(Elements(sources), inner)
}
