package index

import (
	"encoding/binary"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"go.uber.org/zap"

	"github.com/tailwater-cdc/tailwater/internal/base/rows"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func keyOf(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func TestChangesAgreeWithAMap(t *testing.T) {
	for _, limit := range []int64{2 << 10, 1 << 20, 1 << 30} { // more runs than one merge takes, runs of many blocks, no runs
		random := rand.New(rand.NewPCG(1, uint64(limit)))
		changes, want, replaced := NewChanges(t.TempDir(), limit), map[string]Location{}, map[Location]bool{}
		for row := range uint32(min(limit*4, 50_000)) {
			key, at := keyOf(random.Uint64N(20_000))[random.IntN(2):], Location{File: 1, Row: row}
			if random.IntN(5) == 0 {
				at = Location{}
			}
			if old := want[string(key)]; old.Exists() {
				replaced[old] = true
			}
			want[string(key)] = at
			must(t, changes.Add(key, at))
		}
		order := slices.Sorted(maps.Keys(want))
		var probes rows.Keys
		for _, key := range append([]string{""}, order...) {
			probes.Add([]byte(key))
		}
		found := map[string]Location{}
		must(t, changes.Find(&probes, func(i int32, at Location) { found[string(probes.At(i))] = at }))

		var visited []string
		merged, superseded := map[string]Location{}, map[Location]bool{}
		must(t, Merge(t.Context(), []*Changes{changes}, func(key []byte, at Location) error {
			visited, merged[string(key)] = append(visited, string(key)), at
			return nil
		}, func(at Location) { superseded[at] = true }))
		if !maps.Equal(found, want) || !maps.Equal(merged, want) || !slices.Equal(visited, order) || !maps.Equal(superseded, replaced) {
			t.Errorf("with a limit of %d: %d keys found and %d merged of %d, %d rows superseded of %d",
				limit, len(found), len(visited), len(want), len(superseded), len(replaced))
		}
	}
}

func fill(t testing.TB, x *Index, space Space, count uint64) *Update {
	update, err := x.Update(space)
	must(t, err)
	key := make([]byte, 8)
	for n := range count {
		binary.BigEndian.PutUint64(key, n*2)
		if err := update.Set(key, Location{File: 7, Row: uint32(n)}); err != nil {
			t.Fatal(err)
		}
	}
	return update
}

func TestOnlyMarkedSpacesOutliveARestart(t *testing.T) {
	for _, count := range []uint64{10, 100_000} {
		dir := t.TempDir()
		x := New(dir, zap.NewNop())
		mark, unmarked := Mark{Space: NewSpace(), Snapshot: 1, Files: 2, Key: 3}, NewSpace()
		must(t, fill(t, x, mark.Space, count).Apply(t.Context(), "t", mark))
		must(t, fill(t, x, unmarked, count).Fill(t.Context()))
		must(t, x.Close())

		x = New(dir, zap.NewNop())
		if got, err := x.Mark("t"); err != nil || got != mark {
			t.Errorf("the mark is %+v, %v", got, err)
		}
		for space, want := range map[Space]Location{mark.Space: {File: 7, Row: uint32(count - 1)}, unmarked: {}} {
			reader, err := x.Read(space)
			must(t, err)
			missing, _ := reader.Find(keyOf(1))
			if got, err := reader.Find(keyOf(count*2 - 2)); err != nil || got != want || missing.Exists() {
				t.Errorf("of %d keys, the last is at %+v and a missing one at %+v: %v", count, got, missing, err)
			}
			reader.Close()
		}
		must(t, x.Close())
	}
}

func TestManyKeysAreFoundAtOnce(t *testing.T) {
	const count = 20_000
	x, space := New(t.TempDir(), zap.NewNop()), NewSpace()
	defer x.Close()
	must(t, fill(t, x, space, count).Fill(t.Context()))
	for _, sought := range []uint64{0, 1, 4097, 2*count + 5} {
		var keys rows.Keys
		for n := range sought {
			keys.Add(keyOf(n))
		}
		places, err := x.FindAll(space, &keys)
		if err != nil || len(places) != keys.Len() {
			t.Fatalf("%d keys have %d places: %v", sought, len(places), err)
		}
		for n, got := range places {
			var want Location
			if n%2 == 0 && n < 2*count {
				want = Location{File: 7, Row: uint32(n / 2)}
			}
			if got != want {
				t.Fatalf("key %d of %d is at %+v, not %+v", n, sought, got, want)
			}
		}
	}
}

const benchKeys = 1_000_000

func BenchmarkSortRandomKeys(b *testing.B) {
	b.ReportAllocs()
	key := make([]byte, 16)
	for b.Loop() {
		changes := NewChanges(b.TempDir(), 4<<20)
		for n := range uint32(benchKeys) {
			binary.BigEndian.PutUint64(key, rand.Uint64())
			if err := changes.Add(key, Location{File: 1, Row: n}); err != nil {
				b.Fatal(err)
			}
		}
		must(b, Merge(b.Context(), []*Changes{changes}, func([]byte, Location) error { return nil }, func(Location) {}))
		changes.Discard()
	}
}

func BenchmarkIngest(b *testing.B) {
	b.ReportAllocs()
	x := New(b.TempDir(), zap.NewNop())
	defer x.Close()
	for b.Loop() {
		space := NewSpace()
		must(b, fill(b, x, space, benchKeys).Apply(b.Context(), "t", Mark{Space: space}))
	}
}

func BenchmarkFind(b *testing.B) {
	b.ReportAllocs()
	x, space := New(b.TempDir(), zap.NewNop()), NewSpace()
	defer x.Close()
	must(b, fill(b, x, space, benchKeys).Fill(b.Context()))
	key := make([]byte, 8)
	for b.Loop() {
		reader, err := x.Read(space)
		must(b, err)
		for n := uint64(0); n < benchKeys*2; n += 5 {
			binary.BigEndian.PutUint64(key, n)
			if at, err := reader.Find(key); err != nil || at.Exists() != (n%2 == 0) {
				b.Fatalf("key %d is at %+v: %v", n, at, err)
			}
		}
		reader.Close()
	}
}

// BenchmarkScatteredCommits changes 50,000 random keys at a time among ten million. Give it 100 commits or so, since
// most of the cost is the store's compaction.
func BenchmarkScatteredCommits(b *testing.B) {
	const keys, perCommit = 10 * benchKeys, 50_000
	b.ReportAllocs()
	x, mark := New(b.TempDir(), zap.NewNop()), Mark{Space: NewSpace()}
	defer x.Close()
	key := make([]byte, 16)
	commit := func(count uint64, numberOf func(i uint64) uint64) {
		reader, err := x.Read(mark.Space)
		must(b, err)
		defer reader.Close()
		update, err := x.Update(mark.Space)
		must(b, err)
		file := rand.Uint64() | 1
		for i := range count {
			n := numberOf(i)
			binary.BigEndian.PutUint64(key, n<<39|n*0x9e3779b97f4a7c15>>25)
			binary.BigEndian.PutUint64(key[8:], n*0xbf58476d1ce4e5b9)
			_, err := reader.Find(key)
			if err = errors.Join(err, update.Set(key, Location{File: file, Row: uint32(i)})); err != nil {
				b.Fatal(err)
			}
		}
		must(b, update.Apply(b.Context(), "t", mark))
	}
	commit(keys, func(i uint64) uint64 { return 2 * i })
	for b.Loop() {
		const stride = 2 * keys / perCommit
		commit(perCommit, func(i uint64) uint64 { return i*stride + rand.Uint64N(stride) })
	}
}
