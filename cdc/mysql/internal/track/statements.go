package track

import (
	"maps"
	"reflect"
	"slices"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/ddl"
	"github.com/tailwater-cdc/tailwater/schema"
)

// Apply follows a statement about tables. A doubtful one may have failed halfway, or have meant a temporary table.
func (t *Tracker) Apply(s ddl.Statement, doubtful bool) error {
	t.version++
	switch s.Kind {
	case ddl.Truncate:
		return t.truncate(s.Tables[0], doubtful)
	case ddl.DropDatabase:
		s.Tables = slices.DeleteFunc(t.everyName(), func(name schema.Name) bool { return name.Schema != s.Database })
	case ddl.Unknown:
		s.Tables, doubtful = t.everyName(), true
		t.doubtAll()
	default:
	}
	for _, name := range s.Tables {
		t.touch(name)
	}
	var err error
	switch {
	case doubtful:
		for _, move := range s.Moves {
			t.touch(move.To)
			s.Tables = append(s.Tables, move.To)
		}
		err = t.each(s.Tables, func(name schema.Name, e *entry) error { return t.lose(name, e, s.Redacted) })
	case s.Kind == ddl.Create:
		err = t.create(s)
	case s.Kind == ddl.Alter:
		err = t.alter(s)
	case s.Kind == ddl.Rename:
		err = t.move(s)
	default:
		for _, name := range s.Tables {
			delete(t.keys, name)
			delete(t.formerly, name)
			delete(t.created, name)
		}
		err = t.each(s.Tables, func(name schema.Name, _ *entry) error { return t.drop(name, s.Redacted) })
	}
	if err != nil {
		return err
	}
	return t.saveKeys()
}

func (t *Tracker) each(names []schema.Name, do func(schema.Name, *entry) error) error {
	for _, name := range names {
		if e := t.current(name); e != nil {
			if err := do(name, e); err != nil {
				return err
			}
		}
	}
	return nil
}

// everyName lists the tables that anything is known about.
func (t *Tracker) everyName() []schema.Name {
	names := slices.Concat(t.names(), slices.Collect(maps.Keys(t.doubts)), slices.Collect(maps.Keys(t.keys)))
	for _, reading := range t.readings {
		names = append(names, reading.Names...)
	}
	slices.SortFunc(names, schema.Name.Compare)
	return slices.Compact(names)
}

func (t *Tracker) truncate(name schema.Name, doubtful bool) error {
	if doubtful || !t.Follows(name) {
		return t.Stale(name, "it, or a temporary table of the same name, was truncated")
	}
	return t.out.Truncate(name)
}

func (t *Tracker) create(s ddl.Statement) error {
	name := s.Tables[0]
	if e := t.tables[name]; e != nil && (s.IfNotExists || s.View && e.Table.View) {
		return nil
	}
	if !s.IfNotExists {
		delete(t.keys, name)
	}
	for _, key := range s.AddKeys {
		t.keys.add(key)
	}
	if t.selects(name) && t.tables[name] == nil {
		t.created[name] = s.Redacted
	}
	return t.each(s.Tables, func(name schema.Name, e *entry) error { return t.lose(name, e, s.Redacted) })
}

func (t *Tracker) alter(s ddl.Statement) error {
	name := s.Tables[0]
	t.keys.alter(name, s.Alteration)
	if e := t.current(name); e != nil && !s.View {
		if err := t.alterColumns(name, e, s); err != nil {
			return err
		}
	}
	if s.OnlyLoses && t.Follows(name) {
		return t.out.Parts(cdc.PartChange{Table: name, Reason: s.Rewrites, Lost: []cdc.Part{{}}, Exact: true})
	}
	if s.Rewrites != "" {
		t.touch(s.Exchanged)
		for _, changed := range []schema.Name{name, s.Exchanged} {
			if err := t.Stale(changed, s.Rewrites); err != nil {
				return err
			}
		}
	}
	return t.move(s)
}

func (t *Tracker) alterColumns(name schema.Name, e *entry, s ddl.Statement) error {
	in, understood := e.altered(s.Alteration)
	if e.Lost || !understood {
		return t.lose(name, e, s.Redacted)
	}
	mayRekey := s.AddsKey || s.Reindexes && !in.Keyed
	if !mayRekey && reflect.DeepEqual(in, e.expected()) {
		return nil
	}
	e.Intent = &in
	e.note(s.Redacted)
	return t.save(name, e)
}

// move follows all of a statement's renames before it announces any, so that a swap drops nothing.
func (t *Tracker) move(s ddl.Statement) error {
	holds := map[schema.Name]schema.Name{} // for each name, the name that its table had before the statement
	givenUp := map[schema.Name]bool{}      // the names that had a table before it
	for _, move := range s.Moves {
		source, moved := holds[move.From]
		if !moved {
			source, givenUp[move.From] = move.From, true
		}
		holds[move.From], holds[move.To] = schema.Name{}, source
		t.keys.rename(move.From, move.To)
	}
	delete(holds, schema.Name{})
	before, formerly := map[schema.Name]*entry{}, maps.Clone(t.formerly)
	for name := range holds {
		t.touch(name)
		before[name] = t.current(name)
		delete(t.formerly, name)
	}
	var vacated []schema.Name
	for _, name := range slices.SortedFunc(maps.Keys(holds), schema.Name.Compare) {
		switch source := holds[name]; {
		case source == name, t.tables[name] != nil && t.current(name) == nil:
		case source == schema.Name{}:
			vacated = append(vacated, name)
		case holds[source] == schema.Name{} && !givenUp[name] && t.canRename(before[source], name):
			if err := t.rename(source, name, s.Redacted); err != nil {
				return err
			}
		default:
			if err := t.arrive(name, source, before[source], formerly[source], s.Redacted); err != nil {
				return err
			}
		}
	}
	return t.each(vacated, func(name schema.Name, _ *entry) error { return t.drop(name, s.Redacted) })
}

// canRename reports whether a table's rows have all been delivered, and can go on to be under another name.
func (t *Tracker) canRename(table *entry, to schema.Name) bool {
	return table != nil && !table.Lost && t.selects(to) && t.tables[to] == nil
}

// rename keeps the announced columns. What statements have done to them is announced later, under the new name.
func (t *Tracker) rename(from, to schema.Name, statement string) error {
	e := t.tables[from]
	t.vacate(from)
	return t.out.Rename(t.enter(to, e, cdc.Observation{Lineage: sameColumns(e.Table), RenamedFrom: from, Statement: statement}))
}

// arrive gives a name to the table that was called source. That table may not have been announced.
func (t *Tracker) arrive(name, source schema.Name, table *entry, former schema.Name, statement string) error {
	if table != nil && t.selects(name) && len(table.Table.Columns) > 0 {
		moved := *table
		moved.through = 0
		return t.out.Shape(t.enter(name, &moved, cdc.Observation{RenamedFrom: source, Statement: statement}))
	}
	if table != nil {
		former = source
	}
	if former != (schema.Name{}) && former != name {
		t.formerly[name] = former
	}
	if e := t.current(name); e != nil {
		return t.lose(name, e, statement)
	}
	if t.selects(name) {
		t.created[name] = statement
	}
	return nil
}

// saveKeys saves the tables that foreign keys now reach differently.
func (t *Tracker) saveKeys() error {
	var changed []schema.Name
	for name := range t.children {
		if !reflect.DeepEqual(t.tables[name].Keys, t.keys.above(name)) {
			changed = append(changed, name)
		}
	}
	for name, keys := range t.keys {
		if len(keys) > 0 && !t.children[name] {
			changed = append(changed, name)
		}
	}
	slices.SortFunc(changed, schema.Name.Compare)
	return t.each(changed, func(name schema.Name, e *entry) error {
		t.doubt(name)
		return t.save(name, e)
	})
}
