package keep_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tailwater-cdc/tailwater/internal/engine/keep"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/sink"
)

func startMarks(t *testing.T, rules follow.Keep, memory int64) (*table, func(keep.Target) step) {
	return newTable(t, liveShape, rules, memory), func(target keep.Target) step { return keep.NewMarks(target) }
}

func TestMarks(t *testing.T) {
	for name, e := range map[string]example{
		"a deleted row keeps its last values": {marking,
			[]keep.Change{on(1, put(1, "a"), put(2, "b")), on(2, put(1, "c")), on(3, remove(1))}, []string{"1 c deleted 3", "2 b"}},
		"a key that comes back is live": {marking,
			[]keep.Change{on(1, put(1, "a")), on(2, remove(1)), on(3, put(1, "b"))}, []string{"1 b"}},
		"a second delete changes nothing, and neither does that of an unknown key": {marking,
			[]keep.Change{on(1, put(1, "a")), on(2, remove(1)), on(3, remove(1), remove(2))}, []string{"1 a deleted 2"}},
		"a value that the log left out is in the marked row": {marking,
			[]keep.Change{on(1, put(1, "a")), on(2, touch(1)), on(3, remove(1))}, []string{"1 a deleted 3"}},
		"a changed key leaves the old one marked": {marking,
			[]keep.Change{on(1, put(1, "a")), on(2, move(1), touch(2))}, []string{"1 a deleted 2", "2 a"}},
		"a truncation marks the live rows only": {marking,
			[]keep.Change{on(1, put(1, "a"), put(2, "b"), put(3, "c")), on(2, remove(1)), truncateOn(3), on(3, put(3, "d"))},
			[]string{"1 a deleted 2", "2 b deleted 3", "3 d"}},
		"a row that no commit has left leaves nothing": {marking,
			[]keep.Change{on(1, put(1, "a"), remove(1))}, nil},
		"a row that stops matching where is removed": {both,
			[]keep.Change{on(1, putDated(1, "a", 0)), evictOn(50, 1)}, nil},
		"with the setting off, new deletes remove their rows": {follow.Keep{},
			[]keep.Change{on(1, put(1, "a")), on(2, remove(1))}, nil},

		"only a row that is older than the limit is archived": {archiving,
			[]keep.Change{on(1, putDated(1, "old", 39), putDated(2, "edge", 40), putDated(3, "young", 41), put(4, "undated")),
				on(50, remove(1), remove(2), remove(3), remove(4))}, []string{"1 old archived 50"}},
		"a younger row follows deletes": {both,
			[]keep.Change{on(1, putDated(1, "old", 0), putDated(2, "young", 45)), truncateOn(50)}, []string{"1 old archived 50", "2 young deleted 50"}},
		"a row's age is judged once": {both,
			[]keep.Change{on(1, putDated(1, "a", 0)), on(2, remove(1)), on(50, remove(1))}, []string{"1 a deleted 2"}},
		"an old row whose key changes is not purged": {both,
			[]keep.Change{on(1, putDated(1, "a", 0)), on(50, move(1), putDated(2, "a", 0))}, []string{"1 a deleted 50", "2 a"}},
		"an archived key that comes back is live": {archiving,
			[]keep.Change{on(1, putDated(1, "a", 0)), on(50, remove(1)), on(51, putDated(1, "b", 51))}, []string{"1 b"}},
	} {
		t.Run(name, func(t *testing.T) { e.check(t, startMarks) })
	}
}

func TestTheLogCorrectsTheTimeOfARowThatACopyFoundMissing(t *testing.T) {
	table, plain := startMarks(t, marking, roomy)
	require.NoError(t, table.commit(plain, on(1, put(1, "a"), put(2, "b"), put(3, "c")), on(2, remove(2)), on(9, remove(1), remove(3))))
	require.NoError(t, table.commit(func(target keep.Target) step {
		marks := keep.NewMarks(target)
		marks.Provisional = midnight(9).UnixMicro()
		return marks
	}, on(5, remove(1), remove(2), put(3, "updated"), remove(3))))
	require.Equal(t, []string{"1 a deleted 5", "2 b deleted 2", "3 updated deleted 5"}, table.lines())
}

func TestACopysBaseTellsAnUpdateFromAPassingRowByItsValues(t *testing.T) {
	table, plain := startMarks(t, marking, roomy)
	require.NoError(t, table.commit(plain, on(1, put(1, "a"), put(2, "b")), on(2, remove(1), remove(2))))
	require.NoError(t, table.commit(func(target keep.Target) step {
		marks := keep.NewMarks(target)
		marks.Provisional = midnight(9).UnixMicro()
		return marks
	}, on(2, putDated(1, "a", 7), putDated(2, "passing", 7), remove(1), remove(2))))
	require.Equal(t, []string{"1 a deleted 2", "2 b deleted 2"}, table.lines())
	require.NotEmpty(t, table.rows()[0][dayColumn].Text)
	require.Empty(t, table.rows()[1][dayColumn].Text)
}

func TestARowThatComesToMatchWhereTakesNoValueFromAMarkedOne(t *testing.T) {
	table, plain := startMarks(t, marking, roomy)
	require.NoError(t, table.commit(plain, on(1, put(1, "a")), on(2, remove(1))))
	require.ErrorIs(t, table.commit(func(target keep.Target) step {
		marks := keep.NewMarks(target)
		marks.Filtered = true
		return marks
	}, on(3, touch(1))), sink.ErrRowMissing)
}

func TestABackfillArchivesTheDaysThatMarksWould(t *testing.T) {
	for before, at := range map[string]time.Time{"1970-02-10": midnight(50), "1970-02-11": midnight(50).Add(time.Microsecond)} {
		fates := keep.Plan(liveShape, both, nil, at).Fates
		require.Len(t, fates, 2)
		require.Equal(t, follow.ArchivedAt, fates[0].Mark)
		require.Equal(t, before, fates[0].When.Before) // day 40 is 10 February
		require.Equal(t, sink.Fate{Mark: follow.DeletedAt}, fates[1])
	}
	require.Empty(t, keep.Plan(liveShape, follow.Keep{}, nil, midnight(50)).Fates)
}
