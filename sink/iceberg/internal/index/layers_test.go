package index

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"go.uber.org/zap"
)

// modelled is one table's index, and the map that it must agree with.
type modelled struct {
	*testing.T
	dir  string
	x    *Index
	mark Mark
	want map[string]Location
}

func newModelled(t *testing.T) *modelled {
	m := &modelled{T: t, dir: t.TempDir(), mark: Mark{Space: NewSpace()}, want: map[string]Location{}}
	m.x = New(m.dir, zap.NewNop())
	t.Cleanup(func() { must(t, m.x.Close()) })
	return m
}

func (m *modelled) restart() {
	must(m, m.x.Close())
	m.x = New(m.dir, zap.NewNop())
}

func (m *modelled) begin(changes map[string]Location) *Update {
	update, err := m.x.Update(m.mark.Space)
	must(m, err)
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		must(m, update.Set([]byte(key), changes[key]))
	}
	return update
}

func (m *modelled) apply(changes map[string]Location) {
	must(m, m.begin(changes).Apply(m.Context(), "t", m.mark))
	maps.Copy(m.want, changes)
}

// check looks up one key in so many, and a missing neighbour of each.
func (m *modelled) check(every int) {
	m.Helper()
	reader, err := m.x.Read(m.mark.Space)
	must(m, err)
	defer reader.Close()
	var sought []string
	for i, key := range slices.Sorted(maps.Keys(m.want)) {
		if i%every == 0 {
			sought = append(sought, key, key+"\x00", key[:len(key)/2])
		}
	}
	slices.Sort(sought)
	for _, key := range slices.Compact(sought) {
		if at, err := reader.Find([]byte(key)); err != nil || at != m.want[key] {
			m.Fatalf("key %.20q is at %+v, not at %+v: %v", key, at, m.want[key], err)
		}
	}
}

func (m *modelled) layers() stack {
	m.x.awaitMerging(m.mark.Space, false)
	layers, err := m.x.layersOf(m.mark.Space)
	must(m, err)
	return layers
}

func (m *modelled) storedLayers() map[string]bool {
	it, err := m.x.db.NewIter(m.mark.Space.bounds())
	must(m, err)
	defer it.Close()
	stored := map[string]bool{}
	for ok := it.SeekGE(m.mark.Space.layerPrefix(0)); ok; ok = it.Next() {
		stored[string(it.Key()[:layerPrefixSize])] = true
	}
	return stored
}

func randomChanges(random *rand.Rand, count, among int) map[string]Location {
	changes := map[string]Location{}
	for range count {
		n := random.IntN(among)
		key := fmt.Sprintf("%x", n)
		switch {
		case n == 0:
			key = ""
		case n%5000 == 1:
			key += strings.Repeat("long", 20_000)
		}
		changes[key] = Location{}
		if random.IntN(4) > 0 {
			changes[key] = Location{File: 1 + random.Uint64N(1000), Row: random.Uint32() >> random.IntN(32), Digest: random.Uint64N(2) * random.Uint64()}
		}
	}
	return changes
}

func TestLayersAgreeWithAMap(t *testing.T) {
	m, random := newModelled(t), rand.New(rand.NewPCG(1, 2))
	for round := range 120 {
		m.apply(randomChanges(random, random.IntN(1<<random.IntN(17)), 50_000))
		if round%10 == 0 { // merges are still running
			m.check(1 << random.IntN(10))
		}
		if round%25 == 0 {
			m.restart()
		}
	}
	m.check(1)
	if listed, stored := m.layers(), m.storedLayers(); len(listed) > 2*leastMerged || len(stored) > len(listed) {
		t.Errorf("%d layers are listed, and %d stored", len(listed), len(stored))
	}
}

func TestALargeMergeGoesOnAcrossUpdatesAndRestarts(t *testing.T) {
	m, random := newModelled(t), rand.New(rand.NewPCG(3, 4))
	fill := func(count int) {
		changes := randomChanges(random, count, 200_000)
		must(t, m.begin(changes).Fill(t.Context())) // which starts no merge
		maps.Copy(m.want, changes)
	}
	m.apply(nil) // for the mark
	for range leastMerged {
		fill(50_000)
	}
	steps := 0
	for from, to := m.layers().due(); from < to; from, to = m.layers().due() {
		must(t, m.x.settle(t.Context(), m.mark.Space, 1))
		if steps++; steps < 4 {
			fill(100)
			m.restart()
		}
		m.check(50)
	}
	m.check(1)
	if layers := m.layers(); steps < 4 || len(layers) > leastMerged || layers[0].Into != 0 || len(m.storedLayers()) != len(layers) {
		t.Errorf("%d steps left %+v", steps, layers)
	}
}

func TestAProcessThatNeverLetsAMergeFinishStillMerges(t *testing.T) {
	m, random := newModelled(t), rand.New(rand.NewPCG(5, 6))
	for range 3 * maxHeight {
		changes := randomChanges(random, 100, 1000)
		must(t, m.begin(changes).Fill(t.Context()))
		maps.Copy(m.want, changes)
	}
	if m.check(1); len(m.layers()) > maxHeight {
		t.Errorf("there are %d layers", len(m.layers()))
	}
}

func TestPagesThatACrashLeftUnlistedAreRemoved(t *testing.T) {
	m, random := newModelled(t), rand.New(rand.NewPCG(7, 8))
	m.apply(randomChanges(random, 100, 1000))
	update := m.begin(randomChanges(random, 60_000, 200_000))
	if update.writer.commit(t.Context(), func(*pebble.Batch) error { return context.Canceled }) == nil || len(m.storedLayers()) != 2 {
		t.Fatal("the pages were not left behind")
	}
	update.Discard()
	m.restart()
	if m.check(1); len(m.storedLayers()) != 1 {
		t.Errorf("%d layers are stored", len(m.storedLayers()))
	}
}

func TestErasedKeysAreInNoFile(t *testing.T) {
	const secret = "someone@example.com"
	for _, others := range []int{0, 50, 60_000} {
		m := newModelled(t)
		changes := randomChanges(rand.New(rand.NewPCG(9, 10)), others, 200_000)
		changes[secret] = Location{File: 1}
		m.apply(changes)
		if others > 50 { // or else the store has no file yet
			m.restart()
		}
		m.apply(map[string]Location{secret: {}})
		for flattening, done := m.x.Flatten(), false; !done; m.apply(map[string]Location{"between two steps": {File: 2}}) {
			var err error
			done, err = flattening.Step(t.Context(), m.mark.Space)
			must(t, err)
		}
		must(t, m.x.Erase(t.Context()))
		m.check(1)
		must(t, m.x.Close())
		paths, err := filepath.Glob(filepath.Join(m.dir, folder, "*"))
		must(t, err)
		for _, path := range paths {
			if content, err := os.ReadFile(path); err != nil || bytes.Contains(content, []byte(secret[1:])) {
				t.Errorf("among %d other keys, %s still has the erased one: %v", others, filepath.Base(path), err)
			}
		}
	}
}
