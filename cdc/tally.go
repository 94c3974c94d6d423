package cdc

import (
	"maps"
	"slices"

	"github.com/tailwater-cdc/tailwater/schema"
)

// Tally sums up the substitutions of many batches.
type Tally struct {
	Substituted map[schema.ColumnID]int64   `json:"substituted,omitempty"`
	Edges       map[schema.ColumnID][]int64 `json:"edges,omitempty"` // see Vector.Edges
}

// Add counts a batch. Substitutions in rows that are being deleted do not count.
func (t *Tally) Add(batch Batch) {
	for _, v := range batch.Vectors {
		var count int64
		for _, row := range v.Substituted {
			if batch.Ops[row] == Upsert {
				count++
			}
		}
		t.add(v.ID, count, v.Edges)
	}
}

// Merge counts another tally.
func (t *Tally) Merge(other Tally) {
	for id, count := range other.Substituted {
		t.add(id, count, nil)
	}
	for id, edges := range other.Edges {
		t.add(id, 0, edges)
	}
}

func (t *Tally) add(id schema.ColumnID, count int64, edges []int64) {
	if count > 0 {
		if t.Substituted == nil {
			t.Substituted = map[schema.ColumnID]int64{}
		}
		t.Substituted[id] += count
	}
	for _, edge := range edges {
		if t.Edges == nil {
			t.Edges = map[schema.ColumnID][]int64{}
		}
		if len(t.Edges[id]) < maxEdges && !slices.Contains(t.Edges[id], edge) {
			t.Edges[id] = append(t.Edges[id], edge)
		}
	}
}

// maxEdges is enough to show a collision: of any three edges, two lie at the same end.
const maxEdges = 3

// Collision returns a key column in which two different values were clamped to the same one.
func (t *Tally) Collision() (schema.ColumnID, bool) {
	for _, id := range slices.Sorted(maps.Keys(t.Edges)) {
		if edges := t.Edges[id]; len(edges) > 2 || len(edges) == 2 && edges[0] < 0 == (edges[1] < 0) {
			return id, true
		}
	}
	return 0, false
}
