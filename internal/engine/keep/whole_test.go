package keep_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/engine/keep"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/internal/testing/sinktest"
)

// wholeLog is changes to the table of replay whose deletes have their rows' values. In some transactions a share of the
// rows are upserts; the others only delete.
func wholeLog(random *rand.Rand, upserts float64) []keep.Change {
	source := map[int64]sinktest.Row{}
	for id := range int64(someKeys) {
		source[id] = put(id, "first")
	}
	transactions := make([][]sinktest.Row, 90)
	for i := range transactions {
		share := upserts * float64(random.IntN(2))
		for len(transactions[i]) < 5 {
			id := random.Int64N(someKeys)
			if share > 0 {
				id %= 12 // so that they meet
			}
			switch row, live := source[id]; {
			case random.Float64() < share:
				source[id] = putDated(id, fmt.Sprint("by", i), random.Int64N(int64(i+1)))
				transactions[i] = append(transactions[i], source[id])
			case live:
				row.Op = cdc.Delete
				transactions[i] = append(transactions[i], row)
				delete(source, id)
			}
		}
	}
	changes := batched(transactions, 1+random.IntN(40))
	for i := range changes {
		changes[i].Batch.WholeDeletes = true
	}
	return changes
}

func marksUnder(rules follow.Keep, fromLog bool) starter {
	return func(t *testing.T, _ follow.Keep, memory int64) (*table, func(keep.Target) step) {
		return newTable(t, liveShape, rules, memory), func(target keep.Target) step {
			marks := keep.NewMarks(target)
			marks.FromLog = fromLog
			return marks
		}
	}
}

func TestWholeDeletesLeaveWhatRecalledRowsDo(t *testing.T) {
	for seed := range uint64(10) {
		changes := wholeLog(rand.New(rand.NewPCG(seed, 0)), 0.6)
		for _, rules := range []follow.Keep{marking, archiving, both, {}} {
			want, _ := replay(t, marksUnder(rules, false), changes, nil)
			for _, foretold := range [][]keep.Change{nil, changes} {
				got, _ := replay(t, marksUnder(rules, true), changes, foretold)
				require.Equal(t, want, got, "seed %d, %+v", seed, rules)
			}
		}
	}
}

func TestAPurgeOfWholeRowsRecallsNothing(t *testing.T) {
	changes := wholeLog(rand.New(rand.NewPCG(1, 0)), 0)
	lines, recalls := replay(t, marksUnder(marking, true), changes, changes)
	require.Zero(t, recalls)
	require.Len(t, lines, someKeys)
	require.Equal(t, 90*5, strings.Count(strings.Join(lines, " "), "first deleted"))
}
