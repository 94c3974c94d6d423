package schema

import "slices"

// Diff lists what turns one shape into another, matching columns by identity. A nil shape is a table that does not
// exist. Drops come first, then renames, type changes and adds in column order, then the key. Column order,
// nullability and comments are no changes.
func Diff(before, after *Table) []Change {
	switch {
	case before == nil && after == nil:
		return nil
	case before == nil:
		return []Change{{Kind: TableAdded}}
	case after == nil:
		return []Change{{Kind: TableDropped}}
	}
	var changes []Change
	for _, old := range before.Columns {
		if _, kept := after.Column(old.ID); !kept {
			changes = append(changes, Change{Kind: ColumnDropped, Before: old})
		}
	}
	for _, now := range after.Columns {
		old, existed := before.Column(now.ID)
		if !existed {
			changes = append(changes, Change{Kind: ColumnAdded, After: now})
			continue
		}
		if old.Name != now.Name {
			changes = append(changes, Change{Kind: ColumnRenamed, Before: old, After: now})
		}
		if old.Type != now.Type || old.Declared != now.Declared {
			changes = append(changes, Change{Kind: ColumnRetyped, Before: old, After: now})
		}
	}
	if !slices.EqualFunc(before.Key(), after.Key(), func(a, b Column) bool { return a.ID == b.ID }) {
		changes = append(changes, Change{Kind: KeyChanged})
	}
	return changes
}
