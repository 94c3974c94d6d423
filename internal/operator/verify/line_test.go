package verify

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSorterOrdersWhateverItsMemory(t *testing.T) {
	for _, memory := range []int{1 << 10, 64 << 10, 64 << 20} {
		random, s := rand.New(rand.NewPCG(1, 2)), &sorter{dir: t.TempDir(), memory: memory}
		var want, got []state
		for n := range int64(10_000) {
			want = append(want, state{rowID{random.Uint64N(50), random.Uint64N(2)}, rowVersion, digest(n), random.Int64(), n + 1, -n, never})
			s.add(want[n])
		}
		for v, err := range s.sorted() {
			require.NoError(t, err)
			got = append(got, v)
		}
		s.close()
		slices.SortFunc(want, compareStates)
		left, _ := os.ReadDir(s.dir)
		assert.True(t, slices.Equal(want, got) && len(left) == 0, "with %d bytes", memory)
	}
}

func TestSorterThatCannotWriteProvesNothing(t *testing.T) {
	blocked := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(blocked, nil, 0o600))
	s := &sorter{dir: blocked, memory: 1}
	s.add(state{})
	assert.ErrorContains(t, eachLine(s, time.Time{}, func(rowID, line, bool) error { return nil }), "state.dir")
}

func TestVersionsMustFollowEachOther(t *testing.T) {
	ended := func(n, from, to int64) state { return state{kind: rowVersion, version: n, slot: n, from: from, to: to} }
	current := func(n, from int64) state {
		return state{kind: rowVersion, version: n, from: from, to: never, digest: 2}
	}
	deleted := func(n, slot, at int64) state {
		return state{kind: deleteVersion, version: n, slot: slot, from: at, to: at}
	}
	row := state{kind: liveRow, digest: 2}
	for name, c := range map[string]struct {
		states         []state
		broken, agrees bool
	}{
		"updated":                      {[]state{current(3, 30), row, ended(1, 20, 30), ended(2, 30, 30)}, false, true},
		"deleted":                      {[]state{ended(1, 20, 30), deleted(2, 0, 30)}, false, true},
		"back after a delete":          {[]state{ended(1, 20, 30), deleted(2, 2, 30), current(3, 50), row}, false, true},
		"briefly back":                 {[]state{ended(1, 20, 30), deleted(2, 2, 30)}, false, true},
		"gap before it was exact":      {[]state{ended(1, 1, 5), current(3, 8), row}, false, true},
		"end lost before it was exact": {[]state{ended(1, 1, 5)}, false, true},
		"no version":                   {[]state{row}, false, false},
		"no row":                       {[]state{current(1, 20)}, false, false},
		"gap":                          {[]state{ended(1, 20, 30), current(3, 40), row}, true, true},
		"end lost":                     {[]state{ended(1, 20, 30)}, true, true},
		"overlap":                      {[]state{ended(1, 1, 5), current(2, 4), row}, true, true},
		"doubled":                      {[]state{ended(1, 20, 20), ended(1, 20, 20), current(2, 20), row}, true, true},
		"two current":                  {[]state{current(1, 20), current(2, 30), row}, true, false},
		"ends before it begins":        {[]state{ended(1, 30, 20), current(2, 20), row}, true, true},
		"a delete that lasts":          {[]state{{kind: deleteVersion, version: 1, from: 20, to: 30}}, true, true},
		"an old version in slot 0":     {[]state{deleted(1, 0, 20), current(2, 30), row}, true, true},
	} {
		s, lines := &sorter{memory: 1 << 20}, 0
		s.add(state{id: rowID{1}, kind: deleteVersion, version: 1}) // another key, which is sound
		for _, v := range c.states {
			s.add(v)
		}
		require.NoError(t, eachLine(s, time.UnixMicro(10), func(id rowID, l line, broken bool) error {
			lines++
			other := id != rowID{}
			assert.Equal(t, [2]bool{c.broken && !other, c.agrees || other}, [2]bool{broken, l.agrees()}, name)
			return nil
		}))
		assert.Equal(t, 2, lines, name)
	}
}
