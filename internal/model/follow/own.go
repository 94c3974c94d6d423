package follow

import (
	"slices"
	"time"

	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

// This file is about the columns that Tailwater adds to keep the past.

// Keep is what the configuration asks a table to keep of its past.
type Keep struct {
	Marks        bool            `json:"marks,omitempty"`
	ArchiveBy    schema.ColumnID `json:"archive_by,omitempty"`
	ArchiveName  string          `json:"archive_name,omitempty"` // as the rule has it
	ArchiveAfter time.Duration   `json:"archive_after,omitempty"`
	History      bool            `json:"history,omitempty"`
	Retain       time.Duration   `json:"retain,omitempty"`
}

// The ids of our own columns, which no source's columns reach. They are stored.
const (
	DeletedAt schema.ColumnID = 1<<30 + iota
	ArchivedAt
	Op
	Version
	ValidFrom
	ValidTo
	Slot
)

// The values of the column Op.
const (
	OpInsert = "insert"
	OpUpdate = "update"
	OpDelete = "delete"
	OpCopy   = "copy" // a backfill found the row new or changed
)

// OwnColumn returns one of our own columns.
func OwnColumn(id schema.ColumnID) sink.Column {
	column := func(role sink.Role, kind schema.Kind, description string) sink.Column {
		return sink.Column{ID: id, Name: string(role), Type: schema.Type{Kind: kind}, Role: role, Description: description}
	}
	return []sink.Column{
		column(sink.DeletedAt, schema.TimestampTZ, "When the source deleted the row; NULL while it is live"),
		column(sink.ArchivedAt, schema.TimestampTZ, "When the source purged the row for its age"),
		column(sink.Op, schema.String, "insert, update, delete, or copy for a row that a backfill found"),
		column(sink.Version, schema.Long, "Rises with the source's commit order"),
		column(sink.ValidFrom, schema.TimestampTZ, "When this version began"),
		column(sink.ValidTo, schema.TimestampTZ, "When this version ended; NULL while it is current"),
		column(sink.Slot, schema.Long, "0 in a key's latest version, and otherwise its _tw_version"),
	}[id-DeletedAt]
}

// Marks lists the columns of a table's shape that mark kept rows. They stay when their setting is turned off.
func Marks(shape sink.Shape) []schema.ColumnID {
	return slices.DeleteFunc([]schema.ColumnID{DeletedAt, ArchivedAt}, func(id schema.ColumnID) bool {
		_, present := shape.Column(id)
		return !present
	})
}

// KeepsPast reports whether the destination holds, or may hold, rows or versions that the source does not.
func (t *Table) KeepsPast() bool {
	return t.Live != nil && t.History != nil || t.KeepsMarkedRows()
}

// KeepsMarkedRows is KeepsPast for the live table alone.
func (t *Table) KeepsMarkedRows() bool { return t.Live != nil && len(Marks(*t.Live)) > 0 }

// KeepsLoggedRows reports whether a deleted row is kept as the log gives it, where it does. A filter lets only a
// delete's key pass, the log lacks dropped columns, and a history must agree with the table on what the row last was.
func (t *Table) KeepsLoggedRows() bool {
	keep := t.Rules.Keep
	return (keep.Marks || keep.ArchiveAfter > 0) && !keep.History && len(t.Rules.Where) == 0 && len(t.Retired) == 0
}

// HistoryName is the name under which a sink knows the history of the table that it knows by this name.
func HistoryName(table schema.Name) schema.Name {
	return schema.Name{Schema: table.Schema, Table: table.Table + "__history"}
}

// HistoryShape is the shape of the history of a table with this shape.
func HistoryShape(table sink.Shape) sink.Shape {
	shape := sink.Shape{Description: table.Description, Tags: table.Tags, Dropped: table.Dropped}
	for _, c := range table.Columns {
		if c.ID != DeletedAt {
			c.Tags = without(without(c.Tags, "primary_key"), "not_null") // old versions lack later columns
			shape.Columns = append(shape.Columns, c)
		}
	}
	slot := OwnColumn(Slot)
	if key := table.Key(); len(key) > 0 { // a dropped table loses its key if that is excluded
		slot.Key = len(key) + 1
	}
	shape.Columns = append(shape.Columns, OwnColumn(Op), OwnColumn(Version), OwnColumn(ValidFrom), OwnColumn(ValidTo), slot)
	return shape
}
