package cdc

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tailwater-cdc/tailwater/schema"
)

// Op is what a row of a Batch does.
type Op uint8

// The operations. A change of key is a Delete or a Move of the old key, then an Upsert of the new row.
const (
	// Upsert writes the row, in place of any with its key.
	Upsert Op = iota
	// Delete removes the row with this key, if there is one. Other columns mean nothing, but see Batch.WholeDeletes.
	Delete
	// Move is a Delete whose row supplies the unchanged values of the Upsert that follows it in the same batch.
	Move
)

// Batch is changes to one table, in order. It is immutable and lives on Go's heap, so it needs no Release.
type Batch struct {
	Truncate bool // all earlier rows are removed first
	Ops      []Op // one for each row
	Vectors  []Vector
	// Rekeyed lists, in ascending order, the deletes of a row that goes on under another key. A Move need not be listed.
	Rekeyed []int32
	// WholeDeletes says that each Delete that is not in Rekeyed has the last values of its row. A sink can ignore it.
	WholeDeletes bool
}

// Vector is one column of a Batch.
type Vector struct {
	ID     schema.ColumnID
	Type   schema.Type
	Values arrow.Array // of ArrowType(Type)
	// Unchanged lists, in ascending order, the upserts that keep their row's previous value. Values holds NULL there.
	Unchanged []int32
	// Substituted lists, in ascending order, the rows whose value had no form in Type.
	Substituted []int32
	// Oversized lists, in ascending order, the rows that this value took past Field.RowLimit. It may have been dropped.
	Oversized []int32
	// Edges holds, for a key column, the distinct dates, times or timestamps that lay on or past an end of their
	// range, as they were before clamping. Two at one end may make two keys collide.
	Edges []int64
}

// Len is the number of rows.
func (b Batch) Len() int { return len(b.Ops) }

// Vector finds a column. A column that a batch lacks is NULL in all its rows.
func (b Batch) Vector(id schema.ColumnID) (Vector, bool) {
	for _, v := range b.Vectors {
		if v.ID == id {
			return v, true
		}
	}
	return Vector{}, false
}

// Size is the memory that the batch holds, in bytes.
func (b Batch) Size() int64 {
	size := int64(len(b.Ops))
	for _, v := range b.Vectors {
		size += int64(v.Values.Data().SizeInBytes()) + vectorOverhead
	}
	return size
}

const vectorOverhead = 400

// Slice returns the rows from one index up to another, sharing their memory.
func (b Batch) Slice(from, to int) Batch {
	if from == 0 && to == b.Len() {
		return b
	}
	part := b
	part.Truncate, part.Ops, part.Vectors, part.Rekeyed = b.Truncate && from == 0, b.Ops[from:to], slices.Clone(b.Vectors), rebase(b.Rekeyed, from, to)
	for i := range part.Vectors {
		v := &part.Vectors[i]
		v.Values = array.NewSlice(v.Values, int64(from), int64(to))
		v.Unchanged = rebase(v.Unchanged, from, to)
		v.Substituted = rebase(v.Substituted, from, to)
		v.Oversized = rebase(v.Oversized, from, to)
	}
	return part
}

func rebase(rows []int32, from, to int) []int32 {
	var kept []int32
	for _, row := range rows {
		if int(row) >= from && int(row) < to {
			kept = append(kept, row-int32(from))
		}
	}
	return kept
}

// ArrowType is how a Vector holds a type.
func ArrowType(t schema.Type) arrow.DataType {
	if t.List {
		return arrow.ListOf(ArrowType(t.Element()))
	}
	switch t.Kind {
	case schema.Boolean:
		return arrow.FixedWidthTypes.Boolean
	case schema.Int:
		return arrow.PrimitiveTypes.Int32
	case schema.Long:
		return arrow.PrimitiveTypes.Int64
	case schema.Float:
		return arrow.PrimitiveTypes.Float32
	case schema.Double:
		return arrow.PrimitiveTypes.Float64
	case schema.Decimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case schema.Date:
		return arrow.FixedWidthTypes.Date32
	case schema.Time:
		return arrow.FixedWidthTypes.Time64us
	case schema.Timestamp:
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	case schema.TimestampTZ:
		return arrow.FixedWidthTypes.Timestamp_us
	case schema.Binary:
		return arrow.BinaryTypes.Binary
	default:
		return arrow.BinaryTypes.String
	}
}
