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
	// RowLimit, unless it is 0, is the bytes to which the column may take a row's strings, binaries and lists.
	RowLimit int
	// InDeletes says that its value is of use in a Delete too. A source need not give it.
	InDeletes bool
}

// gauge counts the bytes of a builder's columns.
type gauge struct {
	size     int
	rowStart int // the size before the row that is being built
	reserved int // taken ahead for the batch that is being built
}

// Builder gathers decoded values into batches. It is not safe for concurrent use.
type Builder struct {
	byOrdinal []*ColumnBuilder
	carried   []*ColumnBuilder
	ops       []Op
	rekeyed   []int32
	lists     []*ColumnBuilder
	gauge     gauge
	rowLimit  int
	emit      func(Batch) error

	wantsWhole              bool
	someWhole, someKeysOnly bool // of this batch's deletes
}

// NewBuilder returns a builder with one field for each column of a source shape. It passes full batches to emit.
func NewBuilder(fields []Field, emit func(Batch) error) *Builder {
	b := &Builder{byOrdinal: make([]*ColumnBuilder, len(fields)), emit: emit}
	for i, field := range fields {
		if !field.Skip {
			b.byOrdinal[i] = newColumnBuilder(field, &b.gauge)
			b.rowLimit, b.wantsWhole = max(b.rowLimit, field.RowLimit), b.wantsWhole || field.InDeletes
			b.carried = append(b.carried, b.byOrdinal[i])
			if field.Column.Type.List {
				b.lists = append(b.lists, b.byOrdinal[i])
			}
		}
	}
	return b
}

// Column returns the builder of the shape's column at that index, or nil if the column is not carried.
func (b *Builder) Column(ordinal int) *ColumnBuilder { return b.byOrdinal[ordinal] }

// RowLimit is the greatest RowLimit of the carried fields.
func (b *Builder) RowLimit() int { return b.rowLimit }

// WantsWholeDeletes reports whether any carried field is InDeletes. A source whose log has a deleted row's values then
// adds those of all carried columns, the key's first, and calls EndWholeDelete.
func (b *Builder) WantsWholeDeletes() bool { return b.wantsWhole }

// Len is the number of finished rows that have not been emitted.
func (b *Builder) Len() int { return len(b.ops) }

// Size is roughly how many bytes the builder holds.
func (b *Builder) Size() int { return max(b.gauge.size, b.gauge.reserved) }

// EndRow finishes a row. Columns that were given no value are NULL.
func (b *Builder) EndRow(op Op) error {
	b.someKeysOnly = b.someKeysOnly || op == Delete
	return b.end(op)
}

// EndWholeDelete is EndRow for a Delete that has the last values of its row.
func (b *Builder) EndWholeDelete() error {
	b.someWhole = true
	return b.end(Delete)
}

func (b *Builder) end(op Op) error {
	b.ops = append(b.ops, op)
	for _, c := range b.carried {
		if c.rows < len(b.ops) {
			c.Null()
		}
	}
	for _, c := range b.lists {
		c.countElements()
	}
	b.gauge.size += 8 * len(b.carried)
	b.gauge.rowStart = b.gauge.size
	if op == Move || len(b.ops) < batchRows && b.gauge.size < batchBytes {
		return nil
	}
	return b.cut(true)
}

// EndOldKey is EndRow for the Delete or the Move with which a change of key begins.
func (b *Builder) EndOldKey(op Op) error {
	if op == Delete {
		b.rekeyed = append(b.rekeyed, int32(len(b.ops)))
	}
	return b.end(op)
}

// Flush emits the finished rows, if there are any, and forgets a half-built one.
func (b *Builder) Flush() error { return b.cut(false) }

func (b *Builder) cut(moreToCome bool) error {
	ops := b.ops
	if n := len(ops); n > 0 && ops[n-1] == Move {
		ops = ops[:n-1]
	}
	b.gauge.reserved = 0
	batch := Batch{Ops: ops, Vectors: make([]Vector, len(b.carried)), Rekeyed: b.rekeyed, WholeDeletes: b.someWhole && !b.someKeysOnly}
	for i, c := range b.carried {
		batch.Vectors[i] = c.finish(len(ops), moreToCome)
	}
	b.ops, b.rekeyed, b.gauge.size, b.gauge.rowStart = nil, nil, 0, 0
	b.someWhole, b.someKeysOnly = false, false
	if len(ops) == 0 {
		return nil
	}
	return b.emit(batch)
}
