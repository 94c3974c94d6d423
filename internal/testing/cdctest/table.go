//go:build unix

package cdctest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/valuetext"
	"github.com/tailwater-cdc/tailwater/schema"
)

// Null is how a row's text shows NULL.
const Null = "∅"

// Table is what a pipeline would hold of a table.
type Table struct {
	Shape        schema.Table
	Observations []cdc.Observation
	Dropped      bool
	Drops        int
	Delivered    int      // rows that the log gave
	WholeDeletes int      // those of them that were deletes with their values
	Copies       []string // why each copy was needed, the first included

	rows     map[string][]string // by key
	copyFor  string
	cascaded bool
}

// Rows returns the rows in sorted order, each with "|" between its values.
func (t Table) Rows() []string {
	var lines []string
	for row := range maps.Values(t.rows) {
		lines = append(lines, strings.Join(row, "|"))
	}
	slices.Sort(lines)
	return lines
}

// NewBuilder returns a builder that carries every column of a shape.
func NewBuilder(shape schema.Table, emit func(cdc.Batch)) *cdc.Builder {
	fields := make([]cdc.Field, len(shape.Columns))
	for i, column := range shape.Columns {
		column.ID = schema.ColumnID(i + 1)
		fields[i] = cdc.Field{Column: column, InDeletes: true}
	}
	return cdc.NewBuilder(fields, func(batch cdc.Batch) error {
		emit(batch)
		return nil
	})
}

// Text spells one row of a batch.
func Text(batch cdc.Batch, row int) []string {
	values := make([]string, len(batch.Vectors))
	for i, vector := range batch.Vectors {
		if values[i] = Null; !vector.Values.IsNull(row) {
			values[i] = valuetext.Cell(vector.Values, row)
		}
	}
	return values
}

func (t *Table) keyOf(row []string) string {
	var key []string
	for i, column := range t.Shape.Columns {
		if column.Key > 0 {
			key = append(key, row[i])
		}
	}
	return strings.Join(key, "\x00")
}

// apply returns how the batch broke the contract, if it did.
func (t *Table) apply(batch cdc.Batch) (faults []string) {
	var moved []string
	for i, op := range batch.Ops {
		row := Text(batch, i)
		key := t.keyOf(row)
		if batch.WholeDeletes && op == cdc.Delete && !slices.Contains(batch.Rekeyed, int32(i)) {
			t.WholeDeletes++
			if last, held := t.rows[key]; held && t.copyFor == "" && !t.cascaded && !slices.Equal(last, row) {
				faults = append(faults, fmt.Sprintf("a whole delete from %s has %.300q, but its row had %.300q", t.Shape.Name, row, last))
			}
		}
		if t.Delivered++; op != cdc.Upsert {
			if moved = nil; op == cdc.Move {
				moved = t.rows[key]
			}
			delete(t.rows, key)
			continue
		}
		previous := t.rows[key]
		if moved != nil {
			previous, moved = moved, nil
		}
		for column, vector := range batch.Vectors {
			if previous != nil && slices.Contains(vector.Unchanged, int32(i)) {
				row[column] = previous[column]
			}
		}
		t.rows[key] = row
	}
	return faults
}

func (t *Table) needCopy(reason string) {
	if t.copyFor == "" {
		t.copyFor = reason
	}
}

// reshape believes the lineage, so that a wrong one shows as wrong rows.
func (t *Table) reshape(seen cdc.Observation, proven []derivation) {
	before, rows := t.Shape, t.rows
	t.Shape, t.Dropped, t.rows = seen.Table, false, map[string][]string{}
	t.Observations = append(slices.Clip(t.Observations), seen)
	if len(seen.Lineage) != len(seen.Table.Columns) {
		t.needCopy("no lineage")
		return
	}
	sources := make([]int, len(seen.Lineage))
	rekeyed := len(before.Key()) != len(seen.Table.Key())
	for i, lineage := range seen.Lineage {
		column := seen.Table.Columns[i]
		sources[i] = slices.IndexFunc(before.Columns, func(c schema.Column) bool { return c.Name == lineage.Was })
		old, _ := before.Named(lineage.Was)
		if rekeyed = rekeyed || old.Key != column.Key; lineage.Unlogged && proven[i] == nil {
			t.needCopy("unlogged values in " + column.Name)
		}
	}
	if rekeyed {
		t.needCopy("another key")
	}
	for _, old := range rows {
		row := make([]string, len(sources))
		for i, source := range sources {
			if row[i] = Null; source >= 0 {
				row[i] = cast(old[source], before.Columns[source].Type, seen.Table.Columns[i].Type)
			}
			if proven[i] != nil {
				row[i] = proven[i](row[i])
			}
		}
		t.rows[t.keyOf(row)] = row
	}
}
