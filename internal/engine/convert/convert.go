// Package convert turns batches in the source's types into batches in a destination's shape.
package convert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/valuetext"
	"github.com/tailwater-cdc/tailwater/internal/model/reason"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

// Misfit is a row that a shape cannot hold. Its message names no value.
type Misfit struct {
	Row    int
	Reason reason.Reason
}

func (m *Misfit) Error() string { return m.Reason.String() }
func (m *Misfit) Unwrap() error { return m.Reason.Err() }

// ToShape keeps the shape's columns and gives them its types. It fails with the *Misfit of the first row that
// does not fit. Deletes stay whole only if the batch has each of the source's columns just as the shape does.
func ToShape(batch cdc.Batch, shape sink.Shape) (cdc.Batch, error) {
	out := cdc.Batch{Truncate: batch.Truncate, Ops: batch.Ops, Vectors: make([]cdc.Vector, 0, len(batch.Vectors)),
		Rekeyed: batch.Rekeyed, WholeDeletes: batch.WholeDeletes}
	if batch.Len() == 0 {
		return out, nil
	}
	vectors := make(map[schema.ColumnID]cdc.Vector, len(batch.Vectors))
	for _, v := range batch.Vectors {
		vectors[v.ID] = v
	}
	var first *Misfit
	for _, column := range shape.Columns {
		v, present := vectors[column.ID]
		if !present && column.Key > 0 {
			return out, &Misfit{Reason: reason.KeyColumnGone(column.Name)}
		}
		if column.Role == "" && (v.Type != column.Type || !present || len(v.Oversized) > 0) {
			out.WholeDeletes = false
		}
		if !present {
			continue
		}
		needed := func(row int32) bool { return batch.Ops[row] == cdc.Upsert || column.Key > 0 }
		if i := slices.IndexFunc(v.Oversized, needed); i >= 0 && (first == nil || int(v.Oversized[i]) < first.Row) {
			first = oversized(int(v.Oversized[i]), column)
		}
		v, misfit := fit(v, batch.Ops, column)
		if misfit != nil && (first == nil || misfit.Row < first.Row) {
			first = misfit
		}
		out.Vectors = append(out.Vectors, v)
	}
	if first != nil {
		return out, first
	}
	return out, nil
}

// Faithfully is ToShape, but a column without an override takes only values that convert back to themselves. An
// override asks for 2 to become true; a type change that waits for approval does not.
func Faithfully(batch cdc.Batch, shape sink.Shape, overrides map[schema.ColumnID]schema.Type) (cdc.Batch, error) {
	out, err := ToShape(batch, shape)
	if misfit, ok := errors.AsType[*Misfit](err); ok && misfit.Row > 0 { // an earlier row may be unfaithful
		_, earlier := Faithfully(batch.Slice(0, misfit.Row), shape, overrides)
		return out, cmp.Or(earlier, err)
	}
	if err != nil {
		return out, err
	}
	var first *Misfit
	columns := make(map[schema.ColumnID]int, len(shape.Columns))
	for i, column := range shape.Columns {
		columns[column.ID] = i
	}
	for _, v := range batch.Vectors {
		i, ok := columns[v.ID]
		if _, overridden := overrides[v.ID]; !ok || overridden || shape.Columns[i].Type == v.Type || batch.Len() == 0 {
			continue
		}
		column := shape.Columns[i]
		converted, _ := out.Vector(v.ID)
		if row, altered := firstAltered(v, converted, batch.Ops, column.Key); altered && (first == nil || row < first.Row) {
			first = unfitValue(row, v.Type, column)
		}
	}
	if first != nil {
		return out, first
	}
	return out, nil
}

func firstAltered(original, converted cdc.Vector, ops []cdc.Op, key int) (int, bool) {
	back, misfit := cast(converted, ops, sink.Column{Type: original.Type, Key: key})
	if misfit != nil {
		return misfit.Row, true
	}
	for row, op := range ops {
		if (op == cdc.Upsert || key > 0) && original.Values.IsValid(row) &&
			(back.Values.IsNull(row) || valuetext.Cell(back.Values, row) != valuetext.Cell(original.Values, row)) {
			return row, true
		}
	}
	return 0, false
}

func unfitValue(row int, from schema.Type, column sink.Column) *Misfit {
	return &Misfit{Row: row, Reason: reason.ValueDoesNotFit(column.Name, from.String(), column.Type.String())}
}

func oversized(row int, column sink.Column) *Misfit {
	return &Misfit{Row: row, Reason: reason.RowTooLarge(column.Name)}
}

func fit(v cdc.Vector, ops []cdc.Op, column sink.Column) (cdc.Vector, *Misfit) {
	if v.Type != column.Type {
		var misfit *Misfit
		if v, misfit = cast(v, ops, column); misfit != nil {
			return v, misfit
		}
	}
	if column.Key == 0 {
		v.Edges = nil
		return v, nil
	}
	for row := 0; v.Values.NullN() > 0 && row < len(ops); row++ {
		if v.Values.IsNull(row) {
			return v, &Misfit{Row: row, Reason: reason.KeysCollide(column.Name)}
		}
	}
	if textual := v.Type.Kind == schema.String || v.Type.List; textual && len(v.Substituted) > 0 {
		return v, &Misfit{Row: int(v.Substituted[0]), Reason: reason.KeyInexact(column.Name)}
	}
	return v, nil
}

func cast(v cdc.Vector, ops []cdc.Op, column sink.Column) (cdc.Vector, *Misfit) {
	builder := array.NewBuilder(memory.DefaultAllocator, cdc.ArrowType(column.Type))
	builder.Reserve(len(ops))
	substituted := slices.Clone(v.Substituted)
	for row, op := range ops {
		if v.Values.IsNull(row) || op != cdc.Upsert && column.Key == 0 {
			builder.AppendNull()
			continue
		}
		switch appendValue(builder, column.Type, v.Values, v.Type, row) {
		case valuetext.Formless:
			builder.AppendNull()
			substituted = append(substituted, int32(row))
		case valuetext.Unfit:
			return v, unfitValue(row, v.Type, column)
		case valuetext.Exact:
		}
	}
	slices.Sort(substituted)
	v.Type, v.Values, v.Substituted = column.Type, builder.NewArray(), slices.Compact(substituted)
	return v, nil
}

// Deletes returns a batch that deletes the rows with these keys, for ToShape to give its types.
func Deletes(key []sink.Column, keys []cdc.Key) (cdc.Batch, error) {
	batch := cdc.Batch{Ops: slices.Repeat([]cdc.Op{cdc.Delete}, len(keys))}
	for i, column := range key {
		builder := array.NewBuilder(memory.DefaultAllocator, cdc.ArrowType(column.Type))
		for _, k := range keys {
			if len(k) != len(key) || valuetext.Parse(builder, column.Type, k[i]) != valuetext.Exact {
				return batch, fmt.Errorf("a key does not fit column %q", column.Name)
			}
		}
		batch.Vectors = append(batch.Vectors, cdc.Vector{ID: column.ID, Type: column.Type, Values: builder.NewArray()})
	}
	return batch, nil
}

// Columns returns the values of some columns, and false if the batch lacks one.
func Columns(batch cdc.Batch, ids []schema.ColumnID) ([]arrow.Array, bool) {
	columns := make([]arrow.Array, len(ids))
	for i, id := range ids {
		v, ok := batch.Vector(id)
		if !ok {
			return nil, false
		}
		columns[i] = v.Values
	}
	return columns, true
}
