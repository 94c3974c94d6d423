package convert

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/valuetext"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

func typed(t *testing.T, name string) schema.Type {
	typ, err := schema.ParseType(name)
	if err != nil {
		t.Fatal(err)
	}
	return typ
}

func oneValue(t *testing.T, typ schema.Type, text string) cdc.Batch {
	builder := array.NewBuilder(memory.DefaultAllocator, cdc.ArrowType(typ))
	if valuetext.Parse(builder, typ, text) != valuetext.Exact {
		t.Fatalf("%q is no %s", text, typ)
	}
	return cdc.Batch{Ops: []cdc.Op{cdc.Upsert}, Vectors: []cdc.Vector{{ID: 1, Type: typ, Values: builder.NewArray()}}}
}

func TestConversionIsExactOrRefused(t *testing.T) {
	const refused, counted = "refused", "NULL, counted"
	for _, c := range [][4]string{
		{"int", "-7", "long", "-7"},
		{"long", "2147483647", "int", "2147483647"},
		{"long", "2147483648", "int", refused},
		{"int", "2", "boolean", "true"},
		{"int", "0", "boolean", "false"},
		{"boolean", "true", "int", "1"},
		{"string", "1.50", "decimal(20,4)", "1.5000"},
		{"string", "-0.00001", "decimal(20,4)", refused},
		{"string", "1000", "decimal(5,2)", refused},
		{"string", "NaN", "decimal(5,2)", counted},
		{"string", "1/2", "decimal(5,2)", refused},
		{"string", "n/a", "int", refused},
		{"decimal(8,2)", "-0.05", "string", "-0.05"},
		{"decimal(20,0)", "18446744073709551615", "long", refused},
		{"float", "0.1", "double", "0.10000000149011612"},
		{"double", "1e300", "float", refused},
		{"date", "2025-02-28", "timestamp", "2025-02-28 00:00:00"},
		{"timestamp", "2025-02-28 00:00:01", "date", refused},
		{"string", "2025-02-28T09:00:00+09:00", "timestamptz", "2025-02-28 00:00:00"},
		{"string", "12:30:00.25", "time", "12:30:00.25"},
		{"string", "25:00:00", "time", refused},
		{"string", `{"a":`, "json", refused},
		{"binary", "6869", "string", "hi"},
		{"binary", "ff", "string", refused},
		{"string", "hi", "binary", "6869"},
	} {
		out, err := ToShape(oneValue(t, typed(t, c[0]), c[1]), sink.Shape{Columns: []sink.Column{{ID: 1, Name: "c", Type: typed(t, c[2])}}})
		var got string
		switch _, misfit := errors.AsType[*Misfit](err); {
		case misfit && !strings.Contains(err.Error(), c[1]):
			got = refused
		case err != nil:
			got = err.Error()
		case out.Vectors[0].Values.IsNull(0) && len(out.Vectors[0].Substituted) == 1:
			got = counted
		default:
			got = valuetext.Cell(out.Vectors[0].Values, 0)
		}
		if got != c[3] {
			t.Errorf("%s %s as %s: got %s, want %s", c[0], c[1], c[2], got, c[3])
		}
	}
}

func TestAKeyIsNeverNull(t *testing.T) {
	shape := sink.Shape{Columns: []sink.Column{{ID: 1, Name: "rate", Key: 1, Type: typed(t, "decimal(5,2)")}}}
	if _, err := ToShape(oneValue(t, typed(t, "string"), "NaN"), shape); err == nil || !strings.Contains(err.Error(), "types: {rate: string}") {
		t.Errorf("got %v", err)
	}
}

func TestHash(t *testing.T) {
	// Test case 2 of RFC 4231.
	const want = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
	hashed := Hash(oneValue(t, typed(t, "string"), "what do ya want for nothing?"), []schema.ColumnID{1}, "Jefe")
	if got := valuetext.Cell(hashed.Vectors[0].Values, 0); got != want {
		t.Errorf("got %s", got)
	}
	number, text := Hash(oneValue(t, typed(t, "long"), "42"), []schema.ColumnID{1}, "k"), Hash(oneValue(t, typed(t, "string"), "42"), []schema.ColumnID{1}, "k")
	if !array.Equal(number.Vectors[0].Values, text.Vectors[0].Values) {
		t.Error("a number and its text hash differently")
	}
}

func TestOnlyAnOverrideMayAlterAValue(t *testing.T) {
	for _, c := range []struct {
		from, value, to string
		faithful        bool
	}{
		{"double", "0.5", "float", true}, {"double", "0.1234567890123", "float", false}, {"float", "0.1", "double", true},
		{"int", "1", "boolean", true}, {"int", "5", "boolean", false}, {"string", "7", "int", true}, {"string", "007", "int", false},
		{"string", "nan", "int", false}, {"decimal(5,2)", "1.50", "decimal(9,4)", true},
	} {
		batch, shape := oneValue(t, typed(t, c.from), c.value), sink.Shape{Columns: []sink.Column{{ID: 1, Type: typed(t, c.to)}}}
		_, unasked := Faithfully(batch, shape, nil)
		_, asked := Faithfully(batch, shape, map[schema.ColumnID]schema.Type{1: typed(t, c.to)})
		if (unasked == nil) != c.faithful || asked != nil {
			t.Errorf("%+v: got %v, and %v with an override", c, unasked, asked)
		}
	}
}

func TestADeleteStaysWholeOnlyInItsOwnShape(t *testing.T) {
	column := func(id schema.ColumnID, typ string) sink.Column { return sink.Column{ID: id, Type: typed(t, typ)} }
	for name, c := range map[string]struct {
		columns   []sink.Column
		oversized []int32
		whole     bool
	}{
		"the same":         {[]sink.Column{column(1, "string"), {ID: 9, Role: sink.DeletedAt}}, nil, true},
		"a dropped column": {[]sink.Column{column(1, "string"), column(2, "string")}, nil, false},
		"another type":     {[]sink.Column{column(1, "int")}, nil, false},
		"a lost value":     {[]sink.Column{column(1, "string")}, []int32{0}, false},
	} {
		batch := oneValue(t, typed(t, "string"), "seven")
		batch.Ops[0], batch.WholeDeletes, batch.Vectors[0].Oversized = cdc.Delete, true, c.oversized
		if out, err := ToShape(batch, sink.Shape{Columns: c.columns}); err != nil || out.WholeDeletes != c.whole {
			t.Errorf("%s: got %v, %v", name, out.WholeDeletes, err)
		}
	}
}
