package convert

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rowfilter"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/schema"
)

// Guard applies a table's rules to rows as they come from the source, before anything holds them.
type Guard struct {
	record  *follow.Table
	hashKey string
	tests   []test
}

type test struct {
	column schema.Column
	filter *rowfilter.Filter // nil if no row can be shown to meet it
}

// NewGuard returns the guard of a record.
func NewGuard(record *follow.Table, hashKey string) Guard {
	g := Guard{record: record, hashKey: hashKey}
	for _, t := range record.Rules.Where {
		column, _ := record.Source.Column(t.Column)
		filter, _ := rowfilter.New(t.Condition, column.Type) // a table with such a fault is halted
		g.tests = append(g.tests, test{column, filter})
	}
	return g
}

// Rows leaves of the rows that a copy has read what may leave.
func (g Guard) Rows(batch cdc.Batch) cdc.Batch {
	return Hash(g.Select(batch), g.record.Rules.Hashed, g.hashKey)
}

// Select is Rows without the hashing.
func (g Guard) Select(batch cdc.Batch) cdc.Batch {
	batch, fails := g.judge(batch)
	if fails == nil {
		return batch
	}
	kept := make([]int32, 0, len(fails))
	for row, failed := range fails {
		if !failed {
			kept = append(kept, int32(row))
		}
	}
	batch.Ops = batch.Ops[:len(kept)] // all are upserts
	for i, v := range batch.Vectors {
		batch.Vectors[i] = take(v, kept, nil, func(row int32) (int, bool) { return slices.BinarySearch(kept, row) })
	}
	return batch
}

// Changes is Rows for the log. A row that does not match may have done so before, so it becomes the delete of its key.
// Evicted lists those rows.
func (g Guard) Changes(batch cdc.Batch) (_ cdc.Batch, evicted []int32) {
	batch, fails := g.judge(batch)
	if fails != nil {
		batch.Rekeyed, batch.WholeDeletes = slices.Clone(batch.Rekeyed), false
		rows, shown := make([]int32, len(fails)), make([]bool, len(fails))
		for row, failed := range fails {
			if failed && row > 0 && batch.Ops[row-1] == cdc.Move {
				batch.Ops[row-1], batch.Rekeyed = cdc.Delete, append(batch.Rekeyed, int32(row-1))
			}
			if failed && batch.Ops[row] == cdc.Upsert {
				evicted = append(evicted, int32(row))
			}
			if rows[row], shown[row] = int32(row), !failed; failed {
				batch.Ops[row] = cdc.Delete
			}
		}
		slices.Sort(batch.Rekeyed)
		for i, v := range batch.Vectors {
			if !slices.Contains(g.record.AcceptedKey, v.ID) && !blankIn(v, fails) {
				batch.Vectors[i] = take(v, rows, shown, func(row int32) (int, bool) { return int(row), shown[row] })
			}
		}
	}
	return Hash(batch, g.record.Rules.Hashed, g.hashKey), evicted
}

// blankIn reports whether a vector says nothing about the failed rows, as it does when they are deletes that bring only a key.
func blankIn(v cdc.Vector, fails []bool) bool {
	for row, failed := range fails {
		if failed && v.Values.IsValid(row) {
			return false
		}
	}
	return !slices.ContainsFunc(slices.Concat(v.Unchanged, v.Substituted, v.Oversized), func(row int32) bool { return fails[row] })
}

// judge returns a batch that may be changed, without the values that were read only to be tested. It says which rows
// must not leave, or nil if all may.
func (g Guard) judge(batch cdc.Batch) (_ cdc.Batch, fails []bool) {
	if len(g.tests) == 0 {
		return batch, nil
	}
	for _, t := range g.tests {
		v, present := batch.Vector(t.column.ID)
		if present && v.Type != t.column.Type { // it is kept as text
			v = derive(v, t.column.Type, follow.Step{})
		}
		for row, op := range batch.Ops {
			_, unchanged := slices.BinarySearch(v.Unchanged, int32(row))
			// A delete may carry the row's other values, and which those were cannot be told.
			if op == cdc.Move || op == cdc.Upsert && present && t.filter != nil && (unchanged || t.filter.Meets(v.Values, row)) {
				continue
			}
			if fails == nil {
				fails = make([]bool, batch.Len())
			}
			fails[row] = true
		}
	}
	batch.Ops = slices.Clone(batch.Ops)
	vectors := batch.Vectors
	batch.Vectors = nil
	for _, v := range vectors {
		switch {
		case !g.record.Rules.Tests(v.ID) || g.record.Carries(v.ID):
			batch.Vectors = append(batch.Vectors, v)
		case len(v.Unchanged) > 0: // its values go, but it must still show which rows could not be tested
			nulls := array.MakeArrayOfNull(memory.DefaultAllocator, v.Values.DataType(), batch.Len())
			batch.Vectors = append(batch.Vectors, cdc.Vector{ID: v.ID, Type: v.Type, Values: nulls, Unchanged: v.Unchanged})
		}
	}
	return batch, fails
}

// take copies some rows of a vector, with NULL where shown is false. Place says where a row ends up, if it does.
func take(v cdc.Vector, rows []int32, shown []bool, place func(row int32) (int, bool)) cdc.Vector {
	indices := array.NewInt32Builder(memory.DefaultAllocator)
	indices.AppendValues(rows, shown)
	v.Values = mustTake(v.Values, indices.NewArray())
	for _, marked := range []*[]int32{&v.Unchanged, &v.Substituted, &v.Oversized} {
		var moved []int32
		for _, row := range *marked {
			if at, kept := place(row); kept {
				moved = append(moved, int32(at))
			}
		}
		*marked = moved
	}
	return v
}

func mustTake(values, indices arrow.Array) arrow.Array {
	taken, err := compute.TakeArray(context.Background(), values, indices)
	if err != nil { // the kernel has every type of cdc.ArrowType, and the indices are in range
		panic(err)
	}
	return taken
}
