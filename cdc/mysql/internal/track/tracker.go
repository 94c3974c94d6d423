// Package track follows the shapes of tables along the log.
//
// A statement gives only intent. The shape that it led to is taken from the table's next table map, or from a reading
// of the catalog once the log has been read up to that reading with no statement on the table in between. A table that
// is new, or whose past cannot be proven, is going to be copied, so its rows are skipped until such a reading.
package track

import (
	"maps"
	"reflect"
	"slices"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/binlog"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/ddl"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/layout"
	"github.com/tailwater-cdc/tailwater/schema"
)

// Output is the part of a cdc.Handler that a Tracker calls.
type Output interface {
	Shape(cdc.Observation) error
	Drop(table schema.Name, statement string) error
	Truncate(table schema.Name) error
	Stale(table schema.Name, reason string) error
	cdc.PreciseHandler
}

type entry struct {
	origin
	through   uint64
	announced schema.Table
}

// Tracker holds the tables of one stream. It is not safe for concurrent use.
type Tracker struct {
	// Place is the Seq before the transaction that is being read.
	Place uint64

	out        Output
	selects    cdc.Selector
	identities *Identities
	tables     map[schema.Name]*entry
	keys       graph
	version    int
	formerly   map[schema.Name]schema.Name // announced tables that moved to a name which is not selected
	created    map[schema.Name]string      // the statements of tables that are not announced yet

	// These spare each statement a walk over all tables.
	views    map[schema.Name]bool
	children map[schema.Name]bool // the tables whose origins have foreign keys

	epoch    int
	doubts   map[schema.Name]doubt
	survey   int // the epoch at which every table came into doubt, or 0
	readings []*Reading
	surveyed bool
	absent   map[schema.Name]bool // they have rows in the log, but the catalog does not show them
}

// New resumes tracking. If reordered is set, the log may not be in the order that Known.Through counts.
func New(from cdc.Resume, reordered bool, out Output, identities *Identities) (*Tracker, error) {
	t := &Tracker{
		Place: from.Position.Seq, out: out, identities: identities, epoch: 1, survey: 1,
		selects: func(name schema.Name) bool { return !layout.IsSystem(name.Schema) && from.Selects(name) },
		tables:  map[schema.Name]*entry{}, keys: graph{}, doubts: map[schema.Name]doubt{}, absent: map[schema.Name]bool{},
		formerly: map[schema.Name]schema.Name{}, created: map[schema.Name]string{},
		views: map[schema.Name]bool{}, children: map[schema.Name]bool{},
	}
	for _, known := range from.Tables {
		name := known.Shape.Name
		o, usable, err := loadOrigin(known.Shape)
		if err != nil {
			return nil, err
		}
		if !t.selects(name) {
			continue
		}
		e := &entry{origin: o, through: known.Through, announced: o.shape(name)}
		if !usable || from.AfterGap || reordered && known.Through > from.Position.Seq {
			e.Lost, e.Intent, e.through = true, nil, 0
		}
		for _, key := range o.Keys {
			t.keys.add(key)
		}
		t.tables[name] = e
		t.list(name, e.origin)
	}
	return t, nil
}

// Open saves what New found to be lost, so that it is still known after a restart.
func (t *Tracker) Open() error {
	for _, name := range t.names() {
		if e := t.tables[name]; e.Lost {
			if err := t.save(name, e); err != nil {
				return err
			}
		}
	}
	return nil
}

// Selects reports whether a table is to be tracked.
func (t *Tracker) Selects(name schema.Name) bool { return t.selects(name) }

// Version changes whenever a Binding or a Trigger may have.
func (t *Tracker) Version() int { return t.version }

func (t *Tracker) names() []schema.Name {
	return slices.SortedFunc(maps.Keys(t.tables), schema.Name.Compare)
}

// current returns an announced table, unless an earlier stream has already taken it past this place.
func (t *Tracker) current(name schema.Name) *entry {
	if e := t.tables[name]; e != nil && e.through <= t.Place {
		return e
	}
	return nil
}

// Follows reports whether the table's changes at this place are to be delivered.
func (t *Tracker) Follows(name schema.Name) bool {
	e := t.current(name)
	return e != nil && !e.Lost && e.Table.Unfollowable == ""
}

// Stale reports a table as stale, if it is followed.
func (t *Tracker) Stale(name schema.Name, reason string) error {
	if !t.Follows(name) {
		return nil
	}
	return t.out.Stale(name, reason)
}

// StaleWithChildren reports tables as stale, and all that their foreign keys reach.
func (t *Tracker) StaleWithChildren(names []schema.Name, reason string) error {
	reached := slices.Clone(names)
	for _, key := range t.keys.below(names...) {
		reached = append(reached, key.Child)
	}
	slices.SortFunc(reached, schema.Name.Compare)
	for _, name := range slices.Compact(reached) {
		if err := t.Stale(name, reason); err != nil {
			return err
		}
	}
	return nil
}

// StaleAll reports every followed table as stale.
func (t *Tracker) StaleAll(reason string) error { return t.StaleWithChildren(t.names(), reason) }

// list follows each change of a table's origin.
func (t *Tracker) list(name schema.Name, o origin) {
	t.identities.set(name, o)
	delete(t.views, name)
	delete(t.children, name)
	if o.Table.View {
		t.views[name] = true
	}
	if len(o.Keys) > 0 {
		t.children[name] = true
	}
}

// save announces the same columns again, if the origin or a comment has changed.
func (t *Tracker) save(name schema.Name, e *entry) error {
	t.version++
	e.Keys = t.keys.above(name)
	t.list(name, e.origin)
	shape := e.shape(name)
	if len(shape.Columns) == 0 || reflect.DeepEqual(shape, e.announced) {
		return nil
	}
	e.announced = shape
	return t.out.Shape(cdc.Observation{Table: shape, Lineage: sameColumns(e.Table), Exact: true})
}

func sameColumns(table layout.Table) []cdc.Lineage {
	lineage := make([]cdc.Lineage, len(table.Columns))
	for i, c := range table.Columns {
		lineage[i].Was = c.Name
	}
	return lineage
}

// reshape announces a table's new shape. A nil lineage makes it another table.
func (t *Tracker) reshape(name schema.Name, e *entry, now layout.Table, lineage []cdc.Lineage) error {
	before := e.Table
	now.Columns = slices.Clone(now.Columns)
	for i := range now.Columns {
		if lineage == nil || lineage[i].Was == "" {
			e.Serials++
			now.Columns[i].Serial = e.Serials
			continue
		}
		now.Columns[i].Serial = before.Columns[before.Find(lineage[i].Was)].Serial
	}
	observation := cdc.Observation{Lineage: lineage, Statement: e.Statement, RenamedFrom: t.formerly[name]}
	if delete(t.formerly, name); lineage == nil {
		e.Born = t.Place
	}
	e.Table, e.Intent, e.Lost, e.Statement = now, nil, false, ""
	return t.out.Shape(t.enter(name, e, observation))
}

// enter puts a table under a name, and completes its announcement. That is always exact, because even a reading of the
// catalog waits until the log has been read up to it.
func (t *Tracker) enter(name schema.Name, e *entry, observation cdc.Observation) cdc.Observation {
	t.version++
	e.Keys = t.keys.above(name)
	e.announced = e.shape(name)
	t.tables[name], observation.Table, observation.Exact = e, e.announced, true
	t.list(name, e.origin)
	return observation
}

func (t *Tracker) vacate(name schema.Name) {
	t.version++
	delete(t.tables, name)
	t.list(name, origin{Lost: true})
}

func (t *Tracker) drop(name schema.Name, statement string) error {
	t.vacate(name)
	return t.out.Drop(name, statement)
}

func (t *Tracker) lose(name schema.Name, e *entry, statement string) error {
	e.Lost, e.Intent = true, nil
	e.note(statement)
	return t.save(name, e)
}

func (o *origin) note(statement string) {
	switch {
	case o.Statement == "":
		o.Statement = statement
	case statement != "" && len(o.Statement) < ddl.MaxRedacted:
		o.Statement += ";\n" + statement
	}
}

// Binding says how the rows of a table map go into the table's announced shape.
type Binding struct {
	Columns     []binlog.Output
	Key, Others []binlog.Output // the same, in two parts
	RowEnd      int             // where the map has the row end of a system-versioned table, or -1
}

// Bind compares a table map with a followed table, and announces the shape that statements have led to. It returns nil
// if nothing explains the map: the table is then lost.
func (t *Tracker) Bind(name schema.Name, logged []layout.Column) (*Binding, error) {
	e := t.tables[name]
	now, sources := e.fromLog(logged)
	if e.Intent != nil || !e.Table.Same(now) {
		var lineage []cdc.Lineage
		if e.Intent != nil {
			lineage = e.Intent.lineage(e.Table, now)
		}
		if t.doubt(name); lineage == nil {
			return nil, t.lose(name, e, "")
		}
		if err := t.reshape(name, e, now, lineage); err != nil {
			return nil, err
		}
	}
	binding := &Binding{RowEnd: layout.Table{Columns: logged}.Find(now.RowEnd)}
	for ordinal, c := range now.Columns {
		output := binlog.Output{Column: sources[ordinal], Ordinal: ordinal}
		if c.Family() == layout.Printed {
			output.Printed = c.Base
		}
		if binding.Columns = append(binding.Columns, output); c.Key > 0 {
			binding.Key = append(binding.Key, output)
		} else {
			binding.Others = append(binding.Others, output)
		}
	}
	return binding, nil
}

// Notice has a selected table looked for in the catalog, if rows are the first that is heard of it.
func (t *Tracker) Notice(name schema.Name) {
	if t.tables[name] == nil && !t.absent[name] {
		t.doubt(name)
	}
}
