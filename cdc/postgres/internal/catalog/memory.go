package catalog

import (
	"maps"
	"slices"
)

// Memory is values that the catalog forgets just when they are needed: a label's text once it is renamed, and a
// partition's bounds once it is gone. They are values of columns, so they are kept only for those that allow it.
type Memory struct {
	Columns []int             `json:"columns,omitempty"` // the numbers of the columns that allow it
	Labels  map[uint32]string `json:"labels,omitempty"`  // by the label's OID
	Bounds  map[uint32]Bounds `json:"bounds,omitempty"`  // by the partition's OID
}

// Memorable returns the numbers of the columns that have labels or bounds, in order. The table comes from the catalog.
func (t *Table) Memorable() []int {
	if len(t.LabelsOf)+len(t.Partitions) == 0 {
		return nil
	}
	numbers := slices.Collect(maps.Keys(t.LabelsOf))
	for _, p := range t.Partitions {
		if p.Bounds != nil && !slices.Contains(numbers, p.Bounds.Column) {
			numbers = append(numbers, p.Bounds.Column)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// Remembering returns a table from the catalog with the labels and the bounds of these columns in its Memory.
func (t *Table) Remembering(numbers []int) *Table {
	if len(numbers) == 0 {
		return t
	}
	memory := Memory{Columns: numbers, Labels: map[uint32]string{}, Bounds: map[uint32]Bounds{}}
	for _, l := range t.Labels {
		memory.Labels[l.OID] = l.Text
	}
	for number, labels := range t.LabelsOf {
		if !slices.Contains(numbers, number) {
			for _, oid := range labels {
				delete(memory.Labels, oid)
			}
		}
	}
	for _, p := range t.Partitions {
		if p.Bounds != nil && slices.Contains(numbers, p.Bounds.Column) {
			memory.Bounds[p.OID] = *p.Bounds
		}
	}
	remembering := *t
	remembering.Memory = memory
	return &remembering
}

// Notes is what the key guard has told of a table's migrations since it was last compared with the catalog. It is
// evidence about values only. Names and shapes are never taken from it, since any role can write to the log.
type Notes struct {
	Files   map[uint32]uint32 `json:"files,omitempty"` // for the table or its partitions, where the noted rewrites led
	Columns []NotedColumn     `json:"columns,omitempty"`
	// Broken says that something happened of which there is no note, so that later notes prove nothing.
	Broken bool `json:"broken,omitempty"`
}

// NotedColumn is a column after the last noted migration.
type NotedColumn struct {
	Column
	// Changed says that rows hold values in it that the log did not carry, and that this has yet to be announced.
	Changed bool `json:"changed,omitempty"`
}

// Column finds a column by number.
func (n Notes) Column(number int) (NotedColumn, bool) {
	return find(n.Columns, number, func(c NotedColumn) int { return c.Number })
}

// File returns the last file of the table, or of a partition, up to which all rewrites are accounted for.
func (t *Table) File(oid uint32) uint32 {
	if file, ok := t.Notes.Files[oid]; ok {
		return file
	}
	if oid == t.OID {
		return t.Filenode
	}
	if p, ok := t.Partition(oid); ok {
		return p.Filenode
	}
	return oid // a table's first file is named after it
}

// Accounted returns the last state of a column up to which all changes of its values are accounted for.
func (t *Table) Accounted(number int) (NotedColumn, bool) {
	if noted, ok := t.Notes.Column(number); ok {
		return noted, true
	}
	column, ok := t.Column(number)
	return NotedColumn{Column: column}, ok
}
