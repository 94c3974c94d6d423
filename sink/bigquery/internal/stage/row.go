// Package stage turns batches into files of newline-delimited JSON, which load into tables of STRING columns.
package stage

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink/bigquery/internal/layout"
)

// DeletedField names the staged column that is not NULL where the row is a delete.
const DeletedField = "deleted"

// ValueField names the staged column that holds a column's values.
func ValueField(id schema.ColumnID) string { return "c" + strconv.Itoa(int(id)) }

// KeptField names the staged column that is not NULL where the value must come from the table.
func KeptField(id schema.ColumnID) string { return "k" + strconv.Itoa(int(id)) }

// OriginField names the staged column that holds a key column of the row that kept values come from.
func OriginField(id schema.ColumnID) string { return "o" + strconv.Itoa(int(id)) }

type state uint8

const (
	null state = iota
	kept
	present
)

type cell struct {
	state state
	text  []byte
}

// row is the last word on one key.
type row struct {
	deleted bool
	origin  []byte // the packed key of the table's row that supplies the kept cells, if there are any
	cells   []cell
}

func packCells(packed []byte, cells ...cell) []byte {
	for _, c := range cells {
		packed = binary.AppendUvarint(packed, uint64(c.state)+uint64(len(c.text)))
		packed = append(packed, c.text...)
	}
	return packed
}

func unpackCells(cells []cell, packed []byte) []cell {
	for len(packed) > 0 {
		tag, width := binary.Uvarint(packed)
		length := max(int(tag)-int(present), 0)
		cells = append(cells, cell{state(min(tag, uint64(present))), packed[width : width+length]})
		packed = packed[width+length:]
	}
	return cells
}

// pack puts the row's own fields into a first cell, which is NULL for a delete.
func (r row) pack(packed []byte) []byte {
	head := cell{present, r.origin}
	if r.deleted {
		head = cell{}
	}
	return packCells(packCells(packed, head), r.cells...)
}

func unpackRow(packed []byte, scratch []cell) row {
	cells := unpackCells(scratch[:0], packed)
	return row{deleted: cells[0].state == null, origin: cells[0].text, cells: cells[1:]}
}

// encoder spells the rows of batches as cells.
type encoder struct {
	columns     []layout.Column
	vectors     []cdc.Vector // of the current batch, by column; without Values where it lacks the column
	cells       []cell
	text        []byte
	substituted map[schema.ColumnID]int64
}

func newEncoder(columns []layout.Column) *encoder {
	return &encoder{columns: columns, vectors: make([]cdc.Vector, len(columns)), cells: make([]cell, len(columns)),
		substituted: map[schema.ColumnID]int64{}}
}

func (e *encoder) start(batch cdc.Batch) error {
	for i, c := range e.columns {
		v, found := batch.Vector(c.ID)
		if found && (v.Type != c.Type || !arrow.TypeEqual(v.Values.DataType(), cdc.ArrowType(c.Type))) {
			return fmt.Errorf("column %q is %s, but a batch holds it as %s", c.Name, c.Type, v.Type)
		}
		e.vectors[i] = v
	}
	return nil
}

// encode returns cells that are valid until the next call.
func (e *encoder) encode(i int, keyOnly bool) ([]cell, error) {
	e.text = e.text[:0]
	for j := range e.columns {
		c, v := &e.columns[j], &e.vectors[j]
		switch {
		case keyOnly && c.Key == 0:
			e.cells[j] = cell{}
		case v.Values != nil && v.Values.IsValid(i):
			e.cells[j] = cell{present, e.spell(c, v, i)}
		case c.Key > 0:
			return nil, fmt.Errorf("key column %q has a value with no form in %s; give the column the type string under `types`",
				c.Name, c.SQLType())
		default:
			e.cells[j] = cell{}
			if _, unchanged := slices.BinarySearch(v.Unchanged, int32(i)); unchanged {
				e.cells[j].state = kept
			}
		}
	}
	return e.cells, nil
}

func (e *encoder) spell(c *layout.Column, v *cdc.Vector, i int) []byte {
	start := len(e.text)
	e.text = appendValue(e.text, c.Type, v.Values, i)
	if c.Type == (schema.Type{Kind: schema.JSON}) && c.Key == 0 {
		document, exact := e.text[start:], false
		start = len(e.text)
		if e.text, exact = appendJSON(e.text, document); !exact {
			e.substituted[c.ID]++
		}
	}
	return e.text[start:]
}
