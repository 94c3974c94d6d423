package rows

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestOrderIsThatOfAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var keys Keys
		var want []int32
		longest, values, common := 1+random.IntN(20), 1+random.IntN(1<<random.IntN(9)), make([]byte, random.IntN(10))
		var added [][]byte
		ofOneWidth := random.Int32N(4000)
		for i := range int32(random.IntN(3000)) {
			key, length := slices.Clone(common), longest
			if i >= ofOneWidth {
				length = random.IntN(longest + 1)
			}
			for range length {
				key = append(key, byte(random.IntN(values)))
			}
			keys.Add(key)
			want, added = append(want, i), append(added, key)
		}
		for i, key := range added {
			if !bytes.Equal(keys.At(int32(i)), key) {
				t.Fatalf("key %d is %x, not %x", i, keys.At(int32(i)), key)
			}
		}
		slices.SortStableFunc(want, func(a, b int32) int { return bytes.Compare(added[a], added[b]) })
		if !slices.Equal(keys.Order(), want) {
			t.Fatalf("%d keys of up to %d bytes with %d values are out of order", len(want), longest, values)
		}
	}
}

func TestManyKeysAreEncodedAsSingleOnesAre(t *testing.T) {
	of := func(typ arrow.DataType, values string) arrow.Array {
		whole, _, err := array.FromJSON(memory.DefaultAllocator, typ, strings.NewReader(values))
		if err != nil {
			t.Fatal(err)
		}
		return array.NewSlice(whole, 1, 5)
	}
	const numbers = "[9, -2147483648, -1, 0, 2147483647]"
	all := []arrow.Array{of(arrow.PrimitiveTypes.Int32, numbers), of(arrow.PrimitiveTypes.Int64, numbers),
		of(arrow.FixedWidthTypes.Date32, numbers), of(arrow.FixedWidthTypes.Time64us, numbers), of(arrow.FixedWidthTypes.Timestamp_us, numbers),
		of(arrow.PrimitiveTypes.Float64, numbers), of(arrow.BinaryTypes.String, `["x", "ab", "cd", "", "a longer one"]`)}
	var keys Keys
	for _, first := range all {
		for _, second := range all {
			keys.Reset()
			var want [][]byte
			for _, columns := range [][]arrow.Array{{first}, {first, second}} {
				keys.AddRows(columns, 0, 0)
				keys.AddRows(columns, 0, 1)
				keys.AddRows(columns, 1, 4)
				for row := range 4 {
					want = append(want, AppendKey(nil, columns, row))
				}
			}
			for i, key := range want {
				if keys.Len() != len(want) || !bytes.Equal(keys.At(int32(i)), key) {
					t.Fatalf("%s and %s: key %d of %d is %x, not %x", first.DataType(), second.DataType(), i, keys.Len(), keys.At(int32(i)), key)
				}
			}
		}
	}
}

func TestTextsThatResembleAUUIDAreOtherKeys(t *testing.T) {
	const id = "0123abcd-0000-4000-8000-00000000000f"
	texts := []string{id, "", id + " ", id[:35], "0123ABCD" + id[8:]}
	for i := range id {
		for _, other := range "-09af/:`g" {
			if byte(other) != id[i] {
				texts = append(texts, id[:i]+string(other)+id[i+1:])
			}
		}
	}
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.AppendValues(texts, nil)
	columns, seen := []arrow.Array{builder.NewArray()}, map[string]string{}
	for row, text := range texts {
		key := string(AppendKey(nil, columns, row))
		if earlier, taken := seen[key]; taken {
			t.Errorf("%q has the key of %q", text, earlier)
		}
		seen[key] = text
	}
	if size := len(AppendKey(nil, columns, 0)); size != 17 {
		t.Errorf("a UUID takes %d bytes", size)
	}
}
