package rows_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailwater-cdc/tailwater/internal/base/rows"
)

func TestNumberingAgreesWithAMap(t *testing.T) {
	const distinct = 400_000 // enough for some hashes of 32 bits to collide
	random, numbering, known := rand.New(rand.NewPCG(1, 2)), rows.NewNumbering(0), map[int64]int32{}
	for range 200 {
		keys := make([]int64, random.IntN(10_000))
		var want, wantFresh []int32
		wanted := func(row int) bool { return row%3 > 0 }
		for row := range keys {
			keys[row] = random.Int64N(distinct)
			number, ok := known[keys[row]]
			if !ok && wanted(row) {
				number, wantFresh = int32(len(known)), append(wantFresh, int32(row))
				known[keys[row]] = number
			} else if !ok {
				number = -1
			}
			want = append(want, number)
		}
		numbers, fresh := numbering.Of([]arrow.Array{rows.Int64s(arrow.PrimitiveTypes.Int64, keys)}, len(keys), wanted)
		if !slices.Equal(numbers, want) || !slices.Equal(fresh, wantFresh) {
			t.Fatalf("%d keys are numbered wrongly among %d", len(keys), len(known))
		}
	}
}
