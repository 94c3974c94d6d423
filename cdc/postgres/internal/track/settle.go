package track

import (
	"bytes"
	"maps"
	"slices"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/postgres/internal/catalog"
	"github.com/tailwater-cdc/tailwater/schema"
)

// CanSettle reports whether the reading is at least as new as every known state.
func (t *Tracker) CanSettle(reading catalog.Reading) bool {
	for _, tracked := range t.byName {
		if ahead := tracked.known.Ahead; ahead != 0 && !reading.Sees(ahead) {
			return false
		}
	}
	return true
}

// Settle announces all that differs between the known tables and a reading whose stamp the log has passed. It is called
// between transactions. If there is anything to announce it calls Begin, and it ends with commit in any case.
func (t *Tracker) Settle(reading catalog.Reading, place uint64, commit func() error) error {
	s := settlement{Tracker: t, place: place}
	same, renames := reading.Sorted(), !t.hasNamesOf(reading)
	if renames {
		var err error
		if same, err = s.settleNames(reading); err != nil {
			return err
		}
	}
	// After a crash between two parts, the next reading settles the rest. But it would not know of a gap.
	inParts := !slices.ContainsFunc(same, func(now *catalog.Table) bool { return t.byName[now.Name].through == afterGap })
	for _, now := range same {
		err := s.update(t.byName[now.Name], now)
		if err == nil && inParts && s.announced >= settledAtOnce {
			s.announced, err = 0, commit()
		}
		if err != nil {
			return err
		}
	}
	if renames {
		clear(t.byOID)
		for _, tracked := range t.byName {
			t.byOID[tracked.known.OID] = tracked
		}
	}
	for oid, r := range t.relations {
		if r.binding != nil && (r.binding.table == nil || r.binding.table != t.byOID[oid]) {
			r.binding = nil
		}
	}
	return commit()
}

// hasNamesOf reports whether the same tables have the same names in the reading. They mostly do, and every copy takes a reading.
func (t *Tracker) hasNamesOf(reading catalog.Reading) bool {
	present := reading.Sorted()
	return len(present) == len(t.byName) && len(present) == len(t.byOID) && !slices.ContainsFunc(present, func(now *catalog.Table) bool {
		tracked := t.byOID[now.OID]
		return tracked == nil || tracked.known.OID != now.OID || tracked.known.Name != now.Name || t.byName[now.Name] != tracked
	})
}

// settleNames announces the tables that are new, gone, renamed or replaced, and returns those that keep the name they now have.
func (s *settlement) settleNames(reading catalog.Reading) (same []*catalog.Table, err error) {
	present, names := reading.Sorted(), make(map[schema.Name]bool, len(s.byName))
	for _, now := range present {
		names[now.Name] = true
	}
	s.formerNames = make(map[uint32]schema.Name, len(s.byOID))
	for oid, tracked := range s.byOID {
		s.formerNames[oid] = tracked.known.Name
	}
	// All are judged before any is renamed, since a name that is given up now is not free for another.
	renamed := slices.DeleteFunc(slices.Clone(present), func(now *catalog.Table) bool {
		tracked := s.byOID[now.OID]
		return tracked == nil || !s.merelyRenamed(tracked, reading)
	})
	for _, now := range renamed {
		if err := s.update(s.byOID[now.OID], now); err != nil {
			return nil, err
		}
	}
	gone := slices.DeleteFunc(slices.Collect(maps.Keys(s.byName)), func(name schema.Name) bool { return names[name] })
	slices.SortFunc(gone, schema.Name.Compare)
	for _, name := range gone {
		delete(s.byName, name)
		if err := s.open().Drop(name, ""); err != nil {
			return nil, err
		}
	}
	var fresh, replaced []*catalog.Table
	for _, now := range present {
		switch tracked := s.byName[now.Name]; {
		case tracked == nil:
			fresh = append(fresh, now)
		case tracked.known.OID != now.OID:
			replaced = append(replaced, now)
		default:
			same = append(same, now)
		}
	}
	// New names go first, while the names that they were renamed from still stand for the same tables.
	for _, now := range slices.Concat(fresh, replaced) {
		if err := s.add(now); err != nil {
			return nil, err
		}
	}
	return same, nil
}

// The handler holds a table's records from before and after a change until it commits, so a migration of thousands of tables
// is announced in parts.
const settledAtOnce = 256

type settlement struct {
	*Tracker
	place       uint64
	announced   int // in the open transaction
	formerNames map[uint32]schema.Name
}

func (s *settlement) open() cdc.Handler {
	if s.announced++; s.announced == 1 {
		s.handler.Begin(s.place)
	}
	return s.handler
}

// add announces a table under a name that it did not have.
func (s *settlement) add(now *catalog.Table) error {
	state := now.Remembering(s.memorable(&catalog.Table{}, now))
	s.byName[now.Name] = &table{known: state, compared: now}
	return s.open().Shape(cdc.Observation{Table: state.Shape(), RenamedFrom: s.formerNames[now.OID], Exact: true})
}

// update announces all that differs between a table's known state and its present one.
func (s *settlement) update(tracked *table, now *catalog.Table) error {
	before, memorable, gap := tracked.known, s.memorable(tracked.known, now), tracked.through == afterGap
	written := tracked.written
	tracked.warned, tracked.written = false, false
	if tracked.compared == now && slices.Equal(memorable, before.Memory.Columns) {
		return nil
	}
	state := now.Remembering(memorable)
	tracked.compared = now
	if gap {
		tracked.through = 0
	}
	if bytes.Equal(before.Origin(), state.Origin()) {
		tracked.known = state
		return nil
	}
	s.unbind(now.OID)
	since := interval{before: before, after: state, emptiedBy: tracked.emptiedBy, written: written}
	seen := cdc.Observation{Table: state.Shape(), Exact: true}
	if !gap || since.continuous() {
		seen.Lineage = since.lineage(state)
		if before.Followable() && state.Followable() {
			seen.Lineage = withAltered(seen.Lineage, state, since.altered())
		}
	}
	if gap {
		for i := range seen.Lineage {
			seen.Lineage[i].Proof = nil
		}
	}
	var err error
	if handler := s.open(); before.Name == state.Name {
		tracked.known = state
		err = handler.Shape(seen)
	} else {
		err = s.rename(tracked, state, seen)
	}
	if err != nil {
		return err
	}
	if reason := since.unloggedChange(); reason != "" {
		return s.handler.Stale(now.Name, reason)
	}
	parts := since.partChange(state, s.withheld(before, state))
	parts.Exact = true
	return announceParts(s.handler, parts)
}

// memorable returns the columns whose labels and bounds may be stored.
func (t *Tracker) memorable(known, now *catalog.Table) []int {
	return slices.DeleteFunc(now.Memorable(), t.withheld(known, now))
}

// withheld tells by its number whether a column's values must not be stored. The handler cannot judge a column before
// it has been announced, nor a new name of one.
func (t *Tracker) withheld(known, now *catalog.Table) func(number int) bool {
	return func(number int) bool {
		was, announced := known.Column(number)
		column, _ := now.Column(number)
		return t.withholds != nil && (!announced || t.withholds(known.Name, was.Name) || t.withholds(now.Name, column.Name))
	}
}

// merelyRenamed reports whether the handler can be told that a table has another name in the reading, and no more.
func (t *Tracker) merelyRenamed(tracked *table, reading catalog.Reading) bool {
	known := tracked.known
	now := reading.Tables[known.OID]
	if _, precise := t.handler.(cdc.PreciseHandler); !precise || now == nil || !now.Selected || t.byName[now.Name] != nil {
		return false
	}
	for _, other := range reading.Tables {
		if other.Name == known.Name {
			return false
		}
	}
	return tracked.through != afterGap
}

// rename announces the next state of a table that was merely renamed.
func (t *Tracker) rename(tracked *table, next *catalog.Table, seen cdc.Observation) error {
	seen.Table, seen.RenamedFrom = next.Shape(), tracked.known.Name
	delete(t.byName, tracked.known.Name)
	t.byName[next.Name], tracked.known = tracked, next
	precise, _ := t.handler.(cdc.PreciseHandler) // merelyRenamed has checked it
	return precise.Rename(seen)
}
