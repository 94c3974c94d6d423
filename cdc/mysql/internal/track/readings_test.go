package track

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/layout"
	"github.com/tailwater-cdc/tailwater/schema"
)

// announcements takes only shapes.
type announcements struct {
	Output
	names []schema.Name
}

func (a *announcements) Shape(seen cdc.Observation) error {
	a.names = append(a.names, seen.Table.Name)
	return nil
}

func TestTheReadingsOfManyTablesAreAppliedInParts(t *testing.T) {
	var out announcements
	tracker, err := New(cdc.Resume{Selects: func(schema.Name) bool { return true }}, false, &out, &Identities{})
	require.NoError(t, err)
	var names []schema.Name
	for n := range TablesAtOnce + 10 {
		name := schema.Name{Schema: "shop", Table: fmt.Sprint("t", n)}
		table := layout.Table{Columns: []layout.Column{{Name: "id", Base: "int", Key: 1}}}
		tracker.Offer(&Reading{Stamp: 1, Names: []schema.Name{name}, Tables: map[schema.Name]layout.Table{name: table}, Pinned: true})
		names = append(names, name)
	}
	for _, want := range [][]schema.Name{names[:TablesAtOnce], names} {
		more, err := tracker.Reach(1)
		require.NoError(t, err)
		require.Equal(t, want, out.names)
		require.Equal(t, len(want) < len(names), more)
	}
}
