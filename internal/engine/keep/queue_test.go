package keep_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tailwater-cdc/tailwater/internal/engine/keep"
	"github.com/tailwater-cdc/tailwater/internal/store/spool"
	"github.com/tailwater-cdc/tailwater/internal/testing/sinktest"
)

// batched cuts transactions, the first of which commits on day 2, into changes of so many rows, as ingest does.
func batched(transactions [][]sinktest.Row, size int) (changes []keep.Change) {
	var all []sinktest.Row
	var days []int64
	for i, rows := range transactions {
		all, days = append(all, rows...), append(days, slices.Repeat([]int64{int64(i + 2)}, len(rows))...)
	}
	for rows := range slices.Chunk(all, size) {
		c := on(days[0], rows...)
		for row := 1; row < len(rows); row++ {
			if day := days[row]; day != days[row-1] {
				c.Runs = append(c.Runs, spool.Run{Place: uint64(day), Start: row, At: midnight(day).UnixMicro()})
			}
		}
		changes, days = append(changes, c), days[len(rows):]
	}
	return changes
}

func TestAWindowDoesNotEndWithinATransactionThatFits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var transactions [][]sinktest.Row
	for range 90 { // each deletes a key, and inserts and deletes again some that may be live, deleted or new
		rows := []sinktest.Row{remove(random.Int64N(20))}
		var removals []sinktest.Row
		for range random.IntN(8) {
			id := random.Int64N(20) + someKeys*random.Int64N(2)
			rows, removals = append(rows, put(id, "brief")), append(removals, remove(id))
		}
		transactions = append(transactions, append(rows, removals...))
	}
	for _, start := range []starter{startMarks, startHistory} {
		want, _ := replay(t, start, batched(transactions, 1<<20), nil)
		for _, size := range []int{1, 7, 50} {
			changes := batched(transactions, size)
			for _, foretold := range [][]keep.Change{nil, changes} {
				got, _ := replay(t, start, changes, foretold)
				require.Equal(t, want, got, "in changes of %d rows", size)
			}
		}
	}
}

func TestLookingAheadKnowsWhereWindowsEnd(t *testing.T) {
	var transactions [][]sinktest.Row
	for id := range int64(someKeys) {
		if id%13 == 0 {
			transactions = append(transactions, nil)
		}
		transactions[id/13] = append(transactions[id/13], remove(id))
	}
	var changes []keep.Change // from disk like the lead's, so that they weigh the same
	for entry, err := range spooled(t, batched(transactions, 10)).Read(0, spool.None) {
		require.NoError(t, err)
		changes = append(changes, keep.Change{Entry: entry})
	}
	for _, start := range []starter{startMarks, startHistory} {
		_, blind := replay(t, start, changes, nil)
		require.Greater(t, blind, 5)
		_, foreseeing := replay(t, start, changes, changes)
		require.LessOrEqual(t, foreseeing, 2, "one recall for each round")
	}
}
