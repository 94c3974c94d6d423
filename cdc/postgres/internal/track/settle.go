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
// between transactions. If there is anything to announce it calls Begin, and the caller must Commit.
func (t *Tracker) Settle(reading catalog.Reading, place uint64) error {
	s := settlement{Tracker: t, place: place, formerNames: map[uint32]schema.Name{}}
	present, names := reading.Sorted(), map[schema.Name]bool{}
	for _, now := range present {
		names[now.Name] = true
	}
	for oid, tracked := range t.byOID {
		s.formerNames[oid] = tracked.known.Name
	}
	for _, name := range slices.SortedFunc(maps.Keys(t.byName), schema.Name.Compare) {
		if names[name] {
			continue
		}
		delete(t.byName, name)
		if err := s.open().Drop(name, ""); err != nil {
			return err
		}
	}
	// New names go first, while the names that they were renamed from still stand for the same tables.
	for _, known := range []bool{false, true} {
		for _, now := range present {
			if (t.byName[now.Name] != nil) != known {
				continue
			}
			if err := s.settle(now); err != nil {
				return err
			}
		}
	}
	clear(t.byOID)
	for _, tracked := range t.byName {
		t.byOID[tracked.known.OID] = tracked
	}
	for oid, r := range t.relations {
		if r.binding != nil && (r.binding.table == nil || r.binding.table != t.byOID[oid]) {
			r.binding = nil
		}
	}
	return nil
}

type settlement struct {
	*Tracker
	place       uint64
	begun       bool
	formerNames map[uint32]schema.Name
}

func (s *settlement) open() cdc.Handler {
	if !s.begun {
		s.begun = true
		s.handler.Begin(s.place)
	}
	return s.handler
}

func (s *settlement) settle(now *catalog.Table) error {
	tracked := s.byName[now.Name]
	if tracked == nil || tracked.known.OID != now.OID {
		s.byName[now.Name] = &table{known: now, compared: now}
		return s.open().Shape(cdc.Observation{Table: now.Shape(), RenamedFrom: s.formerNames[now.OID]})
	}
	if tracked.warned = false; tracked.compared == now {
		return nil
	}
	since, gap := interval{before: tracked.known, after: now, emptiedBy: tracked.emptiedBy}, tracked.through == afterGap
	tracked.known, tracked.compared = now, now
	if gap {
		tracked.through = 0
	}
	if bytes.Equal(since.before.Origin(), now.Origin()) {
		return nil
	}
	s.unbind(now.OID)
	observation := cdc.Observation{Table: now.Shape()}
	if !gap || since.continuous() {
		observation.Lineage = since.lineage(now)
	}
	if err := s.open().Shape(observation); err != nil {
		return err
	}
	if reason := since.unloggedChange(); reason != "" {
		return s.handler.Stale(now.Name, reason)
	}
	return nil
}
