package cdc

import "github.com/tailwater-cdc/tailwater/schema"

// A batch is cut at whichever comes first, which bounds memory for narrow and for wide rows.
const (
	batchRows  = 8192
	batchBytes = 2 << 20
)

// Field says how a Builder treats one column of the source's shape.
type Field struct {
	Column schema.Column
	Skip   bool // its values must not be read or kept
	AsText bool // a date, time, timestamp or decimal is kept as a string, so that nothing is substituted
}

// Builder gathers decoded values into batches. It is not safe for concurrent use.
type Builder struct {
	byOrdinal []*ColumnBuilder
	carried   []*ColumnBuilder
	ops       []Op
	size      int
	emit      func(Batch) error
}

// NewBuilder returns a builder with one field for each column of a source shape. It passes full batches to emit.
func NewBuilder(fields []Field, emit func(Batch) error) *Builder {
	b := &Builder{byOrdinal: make([]*ColumnBuilder, len(fields)), emit: emit}
	for i, field := range fields {
		if !field.Skip {
			b.byOrdinal[i] = newColumnBuilder(field, &b.size)
			b.carried = append(b.carried, b.byOrdinal[i])
		}
	}
	return b
}

// Column returns the builder of the shape's column at that index, or nil if the column is not carried.
func (b *Builder) Column(ordinal int) *ColumnBuilder { return b.byOrdinal[ordinal] }

// Len is the number of finished rows that have not been emitted.
func (b *Builder) Len() int { return len(b.ops) }

// Size is roughly how many bytes those rows take.
func (b *Builder) Size() int { return b.size }

// EndRow finishes a row. Columns that were given no value are NULL.
func (b *Builder) EndRow(op Op) error {
	b.ops = append(b.ops, op)
	for _, c := range b.carried {
		if c.rows < len(b.ops) {
			c.Null()
		}
	}
	b.size += 8 * len(b.carried)
	if op == Move || len(b.ops) < batchRows && b.size < batchBytes {
		return nil
	}
	return b.cut(true)
}

// Flush emits the finished rows, if there are any, and forgets a half-built one.
func (b *Builder) Flush() error { return b.cut(false) }

func (b *Builder) cut(moreToCome bool) error {
	ops := b.ops
	if n := len(ops); n > 0 && ops[n-1] == Move {
		ops = ops[:n-1]
	}
	batch := Batch{Ops: ops, Vectors: make([]Vector, len(b.carried))}
	for i, c := range b.carried {
		batch.Vectors[i] = c.finish(len(ops), moreToCome)
	}
	b.ops, b.size = nil, 0
	if len(ops) == 0 {
		return nil
	}
	return b.emit(batch)
}
