package keep_test

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/engine/keep"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/internal/store/spool"
	"github.com/tailwater-cdc/tailwater/internal/testing/sinktest"
)

type countingWriter struct {
	keep.Writer
	recalls *int
}

func (w countingWriter) Recall(ctx context.Context, keys cdc.Batch) iter.Seq2[cdc.Batch, error] {
	*w.recalls++
	return w.Writer.Recall(ctx, keys)
}

type foreseer interface {
	step
	Foreseeing(context.Context, keep.Lead, func() error) error
}

type starter func(*testing.T, follow.Keep, int64) (*table, func(keep.Target) step)

const someKeys = 600

// replay plays changes over a full table, with a lead that shows the foretold ones. It returns the lines and the recalls.
func replay(t *testing.T, start starter, changes, foretold []keep.Change) (lines []string, recalls int) {
	table, newStep := start(t, marking, roomy)
	var first []sinktest.Row
	for id := range int64(someKeys) {
		first = append(first, put(id, "first"))
	}
	require.NoError(t, table.commit(newStep, on(1, first...)))
	table.memory = 20_000
	scratch := t.TempDir()
	require.NoError(t, table.commit(func(target keep.Target) step {
		target.Writer, target.Scratch = countingWriter{target.Writer, &recalls}, spool.Open(spool.Folder(scratch), spool.Manifest{})
		s, written, led := newStep(target).(foreseer), 0, 0
		next, stop := iter.Pull2(spooled(t, foretold).Skim(0, spool.None)) // each batch overwrites the one before
		defer stop()
		lead := func() (spool.Entry, bool) {
			for ; led <= written; led++ {
				_, _, _ = next()
			}
			entry, err, more := next()
			require.NoError(t, err)
			led++
			return entry, more
		}
		require.NoError(t, s.Foreseeing(t.Context(), lead, func() (err error) {
			for ; written < len(changes) && err == nil; written++ {
				err = s.Write(t.Context(), changes[written])
			}
			return err
		}))
		return s
	}))
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	require.Empty(t, left)
	table.checkSlots()
	return table.lines(), recalls
}

// spooled puts changes on disk.
func spooled(t *testing.T, changes []keep.Change) *spool.Spool {
	s := spool.Open(spool.Folder(t.TempDir()), spool.Manifest{})
	for _, c := range changes {
		s.Append(c.Entry)
	}
	require.NoError(t, s.Spill())
	return s
}

func randomChanges(random *rand.Rand) (changes []keep.Change) {
	for day := range int64(60) {
		var rows []sinktest.Row
		for range 1 + random.IntN(30) {
			if id := random.Int64N(someKeys * 5 / 4); random.IntN(3) == 0 {
				rows = append(rows, remove(id))
			} else {
				rows = append(rows, put(id, fmt.Sprint("day", day)))
			}
		}
		if changes = append(changes, on(day+2, rows...)); random.IntN(200) == 0 {
			changes[day] = truncateOn(day + 2)
		}
	}
	return changes
}

func TestLookingAheadChangesNoRow(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		changes, others := randomChanges(random), randomChanges(random)
		for _, start := range []starter{startMarks, startHistory} {
			want, _ := replay(t, start, changes, nil)
			for lead, foretold := range map[string][]keep.Change{"true": changes, "late": changes[3:], "false": others} {
				got, _ := replay(t, start, changes, foretold)
				require.Equal(t, want, got, "seed %d, with a %s lead", seed, lead)
			}
		}
	}
}

func TestLookingAheadRecallsSeveralWindowsAtOnce(t *testing.T) {
	var changes []keep.Change
	for id := int64(0); id < someKeys; id += 10 {
		var rows []sinktest.Row
		for i := range int64(10) {
			rows = append(rows, remove(id+i))
		}
		changes = append(changes, on(id/10+2, rows...))
	}
	for _, start := range []starter{startMarks, startHistory} {
		_, blind := replay(t, start, changes, nil)
		_, foreseeing := replay(t, start, changes, changes)
		require.LessOrEqual(t, foreseeing*3, blind)
	}
}
