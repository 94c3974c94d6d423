package track

import (
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/postgres/internal/catalog"
)

// interval is the time from the state that the log has reached to a later one from the catalog.
type interval struct {
	before, after *catalog.Table
	emptiedBy     uint32 // a transaction in the log that left the table truncated and empty
	asOf          uint32 // if not 0, rewrites by transactions that began after this one are left for later
}

// rewritten reports whether rows may have been stored anew, which is when ALTER TABLE can change their values.
func (v interval) rewritten() bool {
	return v.before.Filenode != v.after.Filenode && v.counts(v.after.Xmin) ||
		slices.ContainsFunc(v.after.Partitions, v.partitionRewritten)
}

func (v interval) counts(rewriter uint32) bool {
	return rewriter != v.emptiedBy && (v.asOf == 0 || !catalog.Precedes(v.asOf, rewriter))
}

func (v interval) partitionRewritten(now catalog.Partition) bool {
	first := now.OID // a table's first file is named after it
	if was, ok := v.before.Partition(now.OID); ok {
		first = was.Filenode
	}
	return now.Filenode != 0 && now.Filenode != first && v.counts(now.Xmin)
}

// lineage ties the columns of a state within the interval to those at its start.
func (v interval) lineage(state *catalog.Table) []cdc.Lineage {
	rewritten := v.rewritten()
	lineage := make([]cdc.Lineage, 0, len(state.Columns))
	for _, now := range state.Logged() {
		was, existed := v.before.Column(now.Number)
		if existed && !was.Generated {
			changed := !was.SameType(now) && (rewritten || !printsAlike(was, now))
			lineage = append(lineage, cdc.Lineage{Was: was.Name, Unlogged: changed})
			continue
		}
		// A column that is dropped by now has no values left to fetch. One that was generated has many.
		last, remains := v.after.Column(now.Number)
		lineage = append(lineage, cdc.Lineage{Unlogged: remains && (rewritten || last.Filled || now.Number <= v.before.LastNumber)})
	}
	return lineage
}

// printsAlike reports whether the same stored bytes give the same value in both types. They do not for timestamp and
// timestamptz, or for cidr and inet, although PostgreSQL converts those without a rewrite.
func printsAlike(was, now catalog.Column) bool {
	textual := func(oid uint32) bool { return oid == pgtype.TextOID || oid == pgtype.VarcharOID }
	a, b := was.Format.Type, now.Format.Type
	return a.Kind == b.Kind && a.List == b.List && (was.BaseOID == now.BaseOID || textual(was.BaseOID) && textual(now.BaseOID))
}

// unloggedChange says how rows may have changed in the interval, apart from what the lineage tells.
func (v interval) unloggedChange() string {
	before, after := v.before, v.after
	switch {
	case !before.Followable() || !after.Followable():
		return ""
	case before.Doubt != "":
		return before.Doubt
	case before.Membership != "" && before.Membership != after.Membership:
		return "it was out of the publication for a time"
	case before.KeyOID != after.KeyOID && !after.KeyedByLog:
		return recreatedKey
	case after.Membership == "" && (before.KeyOID != after.KeyOID || before.Filenode != after.Filenode):
		return "it may have joined the publication and left it again"
	}
	if reason := v.partitionChange(); reason != "" {
		return reason
	}
	rewritten := v.rewritten()
	if rewritten && !after.Listed && after.Membership != "" {
		return "it was rewritten, and may have been unlogged for a time"
	}
	for _, now := range after.Logged() {
		was, existed := before.Column(now.Number)
		switch {
		case !existed || was.Generated || !was.SameType(now):
		case rewritten && was.Xmin != now.Xmin && (now.DefaultOID == 0 || was.DefaultOID != now.DefaultOID):
			return fmt.Sprintf("column %q was altered and the table rewritten, which may have changed its values", now.Name)
		case was.Layout != now.Layout:
			return fmt.Sprintf("the composite type of column %q gained or lost a field", now.Name)
		}
	}
	for _, was := range before.Labels {
		if now, ok := after.Label(was.OID); ok && now.Xmin != was.Xmin {
			return renamedLabel
		}
	}
	return ""
}

const (
	renamedLabel      = "a label of one of its enums was renamed"
	recreatedKey      = "its primary key was created anew, and rows may have shared a key meanwhile"
	attachedPartition = "a partition was attached"
	departedPartition = "a partition was detached or dropped"
)

func (v interval) partitionChange() string {
	for _, was := range v.before.Partitions {
		if now, ok := v.after.Partition(was.OID); !ok || now.Attached != was.Attached {
			return departedPartition
		}
	}
	for _, now := range v.after.Partitions {
		if _, known := v.before.Partition(now.OID); !known && !now.Born {
			return attachedPartition
		}
		if v.partitionRewritten(now) {
			return "a partition was truncated or rewritten"
		}
	}
	return ""
}

// continuous reports whether column numbers can be trusted across a gap. A restored server may have given the same
// number to another column.
func (v interval) continuous() bool {
	return v.before.LastNumber <= v.after.LastNumber && !slices.ContainsFunc(v.after.Columns, func(now catalog.Column) bool {
		was, existed := v.before.Column(now.Number)
		return existed && was.Name != now.Name
	})
}
