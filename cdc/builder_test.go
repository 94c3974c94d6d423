package cdc

import (
	"math"
	"slices"
	"testing"

	"github.com/tailwater-cdc/tailwater/internal/base/valuetext"
	"github.com/tailwater-cdc/tailwater/schema"
)

func collect(fields ...Field) (*Builder, *[]Batch) {
	var batches []Batch
	return NewBuilder(fields, func(b Batch) error { batches = append(batches, b); return nil }), &batches
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSubstitutions(t *testing.T) {
	for name, c := range map[string]struct {
		typ          schema.Type
		add          func(*ColumnBuilder)
		want, asText string
	}{
		"infinite date": {schema.Type{Kind: schema.Date}, func(c *ColumnBuilder) { c.Date(math.MaxInt64) }, `"9999-12-31"`, `"infinity"`},
		"ancient date":  {schema.Type{Kind: schema.Date}, func(c *ColumnBuilder) { c.Date(firstDay - 1) }, `"0001-01-01"`, `"0001-12-31 BC"`},
		"timestamp": {schema.Type{Kind: schema.TimestampTZ}, func(c *ColumnBuilder) { c.Timestamp(math.MinInt64) },
			`"0001-01-01 00:00:00"`, `"-infinity"`},
		"end of day": {schema.Type{Kind: schema.Time}, func(c *ColumnBuilder) { c.Time(microsPerDay) }, `"23:59:59.999999"`, `"24:00:00"`},
		"NaN":        {schema.Type{Kind: schema.Decimal, Precision: 5}, func(c *ColumnBuilder) { c.Invalid([]byte("NaN")) }, `null`, `"NaN"`},
	} {
		column := schema.Column{Type: c.typ}
		builder, batches := collect(Field{Column: column}, Field{Column: column, AsText: true})
		c.add(builder.Column(0))
		c.add(builder.Column(1))
		must(t, builder.EndRow(Upsert))
		must(t, builder.Flush())
		typed, text := (*batches)[0].Vectors[0], (*batches)[0].Vectors[1]
		if got := string(valuetext.JSON(typed.Values, 0)); got != c.want || len(typed.Substituted) != 1 {
			t.Errorf("%s: got %s, substituted %v; want %s, counted", name, got, typed.Substituted, c.want)
		}
		if got := string(valuetext.JSON(text.Values, 0)); got != c.asText || len(text.Substituted) != 0 {
			t.Errorf("%s as text: got %s, substituted %v; want %s, not counted", name, got, text.Substituted, c.asText)
		}
	}
}

func TestAMoveStaysWithItsUpsert(t *testing.T) {
	builder, batches := collect(Field{Column: schema.Column{Type: schema.Type{Kind: schema.Int}}})
	for range batchRows - 1 {
		must(t, builder.EndRow(Upsert))
	}
	must(t, builder.EndRow(Move))
	must(t, builder.EndRow(Upsert))
	if len(*batches) != 1 || !slices.Equal((*batches)[0].Ops[batchRows-1:], []Op{Move, Upsert}) {
		t.Fatalf("got %d batches, and the move was cut from its upsert", len(*batches))
	}
}

func TestFlushForgetsAHalfBuiltRow(t *testing.T) {
	builder, batches := collect(Field{Column: schema.Column{Type: schema.Type{Kind: schema.String, List: true}}}, Field{Skip: true})
	builder.Column(0).List().Bytes([]byte("a\xff"))
	must(t, builder.EndRow(Upsert))
	builder.Column(0).Unchanged()
	must(t, builder.Flush())
	v := (*batches)[0].Vectors[0]
	if got := string(valuetext.JSON(v.Values, 0)); v.Values.Len() != 1 || got != "[\"a\uFFFD\"]" || v.Unchanged != nil || len(v.Substituted) != 1 {
		t.Errorf("got %d rows, the first %s, with %+v", v.Values.Len(), got, v)
	}
	if builder.Column(1) != nil {
		t.Error("a skipped column takes values")
	}
}

func TestOnlyTwoValuesAtOneEndCollide(t *testing.T) {
	for _, c := range []struct {
		days     []int64
		collides bool
	}{
		{[]int64{math.MaxInt64, math.MaxInt64, math.MinInt64, 0}, false},
		{[]int64{math.MaxInt64, lastDay}, true},
		{[]int64{firstDay - 5, firstDay - 6}, true},
	} {
		var tally Tally
		builder := NewBuilder([]Field{{Column: schema.Column{ID: 1, Key: 1, Type: schema.Type{Kind: schema.Date}}}},
			func(b Batch) error { tally.Add(b); return nil })
		for _, day := range c.days {
			builder.Column(0).Date(day)
			must(t, builder.EndRow(Upsert))
			must(t, builder.Flush())
		}
		if _, got := tally.Collision(); got != c.collides {
			t.Errorf("%v: collision is %v", c.days, got)
		}
	}
}

func TestAValueThatTakesItsRowPastTheLimitIsMarked(t *testing.T) {
	field := func(typ schema.Type) Field { return Field{Column: schema.Column{Type: typ}, RowLimit: 10} }
	text := schema.Type{Kind: schema.String}
	builder, batches := collect(field(text), field(text), field(schema.Type{Kind: schema.Long, List: true}))
	for _, row := range [][3]int{{4, 6, 0}, {4, 7, 0}, {11, 1, 1}, {0, 0, 2}, {10, 0, 0}} {
		builder.Column(0).Bytes(make([]byte, row[0]))
		builder.Column(1).Bytes(make([]byte, row[1]))
		elements := builder.Column(2).List()
		for range row[2] {
			elements.Int(1)
		}
		must(t, builder.EndRow(Upsert))
	}
	must(t, builder.Flush())
	for i, want := range [][]int32{{2}, {1}, {3}} {
		if got := (*batches)[0].Vectors[i].Oversized; !slices.Equal(got, want) {
			t.Errorf("column %d is oversized in rows %v, want %v", i, got, want)
		}
	}
}

func TestLongListsOfNumbersEndABatchEarly(t *testing.T) {
	builder, batches := collect(Field{Column: schema.Column{Type: schema.Type{Kind: schema.Double, List: true}}})
	for len(*batches) == 0 {
		elements := builder.Column(0).List()
		for range 1000 {
			elements.Float(1)
		}
		must(t, builder.EndRow(Upsert))
	}
	if size := (*batches)[0].Size(); size > 2*batchBytes {
		t.Errorf("the batch takes %d bytes", size)
	}
}

func TestDeletesAreWholeOnlyIfAllOfABatchAre(t *testing.T) {
	builder, batches := collect(Field{Column: schema.Column{Type: schema.Type{Kind: schema.Long}}, InDeletes: true})
	for _, err := range []error{
		builder.EndWholeDelete(), builder.EndRow(Delete), builder.Flush(),
		builder.EndWholeDelete(), builder.EndOldKey(Delete), builder.EndRow(Upsert), builder.Flush(),
		builder.EndRow(Upsert), builder.Flush(),
	} {
		must(t, err)
	}
	for i, want := range []bool{false, true, false} {
		if batch := (*batches)[i]; batch.WholeDeletes != want || batch.Slice(0, 1).WholeDeletes != want {
			t.Errorf("batch %d: WholeDeletes is not %v", i, want)
		}
	}
}
