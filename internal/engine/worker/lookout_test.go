package worker

import (
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/internal/store/spool"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

// numberedSpool has entries of two rows that hold the entry's number. Many transactions span several entries.
func numberedSpool(t *testing.T, random *rand.Rand, entries int64) (*spool.Spool, sink.Shape) {
	column := sink.Column{ID: 1, Name: "id", Type: schema.Type{Kind: schema.Long}, Key: 1}
	s, place := spool.Open(spool.Folder(t.TempDir()), spool.Manifest{}), uint64(0)
	for number := range entries {
		values := rows.Int64s(arrow.PrimitiveTypes.Int64, []int64{number, number})
		place += random.Uint64N(2)
		entry := spool.Entry{Batch: cdc.Batch{Ops: make([]cdc.Op, 2), Vectors: []cdc.Vector{{ID: column.ID, Type: column.Type, Values: values}}},
			Runs: []spool.Run{{Place: place}}}
		if random.IntN(3) == 0 {
			place++
			entry.Runs = append(entry.Runs, spool.Run{Place: place, Start: 1})
		}
		if s.Append(entry); random.IntN(10) == 0 {
			require.NoError(t, s.Spill())
		}
	}
	return s, sink.Shape{Columns: []sink.Column{column}}
}

func TestALookoutGivesEachComingEntryOnce(t *testing.T) {
	const entries = 100
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		s, shape := numberedSpool(t, random, entries)
		ahead := &lookout{spool: s, shape: shape, to: spool.None}
		var written, led int64
		for entry, err := range s.Read(0, spool.None) {
			require.NoError(t, err)
			ahead.follow(entry)
			for asks := random.IntN(16) - 12; asks > 0; asks-- {
				led = max(led, written) + 1
				coming, more := ahead.lead()
				if require.Equal(t, led < entries, more, "seed %d", seed); more {
					require.Equal(t, []int64{led, led}, coming.Batch.Vectors[0].Values.(*array.Int64).Int64Values(), "seed %d", seed)
				}
			}
			written++
		}
		ahead.close()
	}
}

func TestALookoutDoesNotReadWhatHasBeenWritten(t *testing.T) {
	const entries = 100
	s, shape := numberedSpool(t, rand.New(rand.NewPCG(1, 0)), entries)
	ahead := &lookout{spool: s, shape: shape, to: spool.None}
	defer ahead.close()
	for entry, err := range s.Read(0, spool.None) {
		require.NoError(t, err)
		ahead.follow(entry)
	}
	_, more := ahead.lead()
	require.False(t, more)
	require.Less(t, s.EntriesRead(), int64(entries+entries/4), "only the last transaction is read twice")
}
