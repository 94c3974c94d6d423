package track

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/postgres/internal/catalog"
	"github.com/tailwater-cdc/tailwater/cdc/postgres/internal/pgoutput"
	"github.com/tailwater-cdc/tailwater/cdc/postgres/internal/pgtext"
	"github.com/tailwater-cdc/tailwater/schema"
)

const droppedBy = 100

// state reads columns by number: "-" is a dropped one, and a trailing "*" one that has been altered.
func state(columns string) *catalog.Table {
	table := &catalog.Table{Dropped: map[int]uint32{}}
	for _, word := range strings.Fields(columns) {
		table.LastNumber++
		if word == "-" {
			table.Dropped[table.LastNumber] = droppedBy
			continue
		}
		table.Columns = append(table.Columns,
			catalog.Column{Number: table.LastNumber, Name: strings.TrimSuffix(word, "*"), Xmin: uint32(strings.Count(word, "*"))})
	}
	return table
}

func TestMatch(t *testing.T) {
	const early, late = droppedBy - 1, droppedBy + 1
	for _, c := range []struct {
		before, message, after string
		xid                    uint32
		want                   []int // nil if it cannot be told
	}{
		{"id a", "id x", "id b*", early, []int{1, 2}},
		{"id a b", "id b a", "id b* a*", early, []int{1, 2, 3}},
		{"id a b", "id b", "id - b", early, []int{1, 3}},
		{"id", "id a", "id a b", early, []int{1, 2}},
		{"id a", "id a b", "id - b", late, []int{1, 2, 3}},
		{"id a", "id a", "id - a", early, nil},
		{"id a", "id a", "id - a", late, nil},
		{"id a", "id a", "id - b", early, []int{1, 2}},
		{"id a", "id a", "id - b", late, nil},
		{"id a", "id a", "id - b", droppedBy, nil},
		{"id a", "id b", "id - b", late, []int{1, 3}},
		{"id a", "id b", "id - b", early, nil},
		{"id a", "id x", "id - b", late, nil},
		{"id", "id x", "id - -", early, nil},
		{"id a", "id x", "id a", early, nil},
		{"id a", "id", "id a", early, nil},
	} {
		var columns []pgoutput.Column
		for _, name := range strings.Fields(c.message) {
			columns = append(columns, pgoutput.Column{Name: name})
		}
		numbers, certain := match(state(c.before), state(c.after), columns, c.xid)
		if certain != (c.want != nil) || certain && !slices.Equal(numbers, c.want) {
			t.Errorf("%+v gave %v and %v", c, numbers, certain)
		}
	}
}

// steady is a catalog that never changes and a handler that takes only rows.
type steady struct {
	cdc.Handler
	Catalog
	reading catalog.Reading
	into    *cdc.Builder
}

func (s steady) Rows(schema.Name) *cdc.Builder { return s.into }

func (s steady) Seeing(context.Context, uint32) (catalog.Reading, error) { return s.reading, nil }

// updater returns a function that takes the bytes of a ten-column update through to a builder.
func updater(tb testing.TB) func() {
	table := &catalog.Table{Version: 1, OID: 1, Kind: catalog.Ordinary}
	relation := &pgoutput.Relation{OID: 1, Identity: 'd'}
	data := []byte("U\x00\x00\x00\x01N\x00\x0a")
	var fields []cdc.Field
	for i, kind := range []schema.Kind{schema.Long, schema.Int, schema.Int, schema.Long, schema.Decimal, schema.Double,
		schema.String, schema.String, schema.String, schema.TimestampTZ} {
		column := catalog.Column{Number: i + 1, Name: fmt.Sprint(i), Key: max(0, 1-i), Format: pgtext.Format{Type: schema.Type{Kind: kind, Precision: 12, Scale: 2}}}
		table.Columns, fields = append(table.Columns, column), append(fields, cdc.Field{Column: schema.Column{Type: column.Format.Type}})
		relation.Columns = append(relation.Columns, pgoutput.Column{Name: column.Name, Identity: i == 0})
		text := "1234567"
		if kind == schema.TimestampTZ {
			text = "2024-02-29 12:00:00.5+00"
		}
		data = append(binary.BigEndian.AppendUint32(append(data, 't'), uint32(len(text))), text...)
	}
	world := steady{reading: catalog.Reading{Contents: &catalog.Contents{Tables: map[uint32]*catalog.Table{1: table}}},
		into: cdc.NewBuilder(fields, func(cdc.Batch) error { return nil })}
	tracker, err := New(world, world, 0, cdc.Resume{Selects: func(schema.Name) bool { return true }, Tables: []cdc.Known{{Shape: table.Shape()}}})
	ctx, message := tb.Context(), &pgoutput.Message{Kind: pgoutput.Describe, Relation: relation}
	if err != nil || tracker.Apply(ctx, message) != nil {
		tb.Fatal("the tracker did not take the table: ", err)
	}
	update := func() {
		if message.Decode(data) != nil || tracker.Apply(ctx, message) != nil {
			tb.Fatal("the tracker did not take the update")
		}
	}
	if update(); world.into.Len() != 1 {
		tb.Fatal("the update did not reach the builder")
	}
	return update
}

func TestRowsCostNoAllocation(t *testing.T) {
	// The average is rounded down, which hides what a whole batch allocates.
	if allocations := testing.AllocsPerRun(20_000, updater(t)); allocations > 0 {
		t.Errorf("a row costs %v allocations", allocations)
	}
}

func BenchmarkUpdate(b *testing.B) {
	update := updater(b)
	b.ReportAllocs()
	for b.Loop() {
		update()
	}
}
