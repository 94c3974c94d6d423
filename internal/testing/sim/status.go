package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/internal/store/state"
	"github.com/tailwater-cdc/tailwater/internal/testing/memsource"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

// status is what `tailwater status` says.
func (t *track) status() follow.Status {
	if t.record == nil {
		return "unknown"
	}
	status, _ := t.record.Status()
	if t.activity.Failure != "" && moves(status) {
		return follow.StatusFailed
	}
	return status
}

func moves(status follow.Status) bool {
	return status == follow.StatusStreaming || status == follow.StatusBackfilling
}

func (m *model) status(table string) (status follow.Status, copies int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.track(table)
	if t.record != nil {
		copies = t.record.Copies
	}
	return t.status(), copies
}

// selected lists the tables that the source has and the configuration selects.
func (m *model) selected() (tracks []*track) {
	for _, name := range slices.Sorted(maps.Keys(m.tracks)) {
		if t := m.tracks[name]; t.source() != nil && m.cfg.Selection().Selects(memsource.NameOf(name)) {
			tracks = append(tracks, t)
		}
	}
	return tracks
}

func (t *track) undecided() (changes []follow.Change) {
	if t.record == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.record.Open), func(c follow.Change) bool {
		premature := !t.record.Admitted && c.Kind != schema.TableAdded // such as what was rejected for an earlier table of its name
		return c.Status != follow.Pending && c.Status != follow.Rejected || premature
	})
}

// undecided lists a table's waiting changes of these kinds, or of all.
func (m *model) undecided(table string, kinds []string) (ids []int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.track(table).undecided() {
		if len(kinds) == 0 || slices.Contains(kinds, string(c.Kind)) {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// hasPlainKey reports whether a table's key is the integer id, and has always been.
func (m *model) hasPlainKey(table string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !slices.ContainsFunc(m.track(table).history, func(v version) bool {
		return v.Table != nil && (len(v.Key()) != 1 || v.Columns[v.Key()[0]].Type.Kind == schema.String)
	})
}

// mayBeHeld reports whether a request for the table may have to wait for a transaction or a new connection.
func (m *model) mayBeHeld(table string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	// A row in PostgreSQL's log may bring the news of any table's shape.
	newShape := m.dialect == memsource.Postgres && m.track(table).causes.migrated
	return m.track(table).slow || newShape
}

// checkSynced holds every table to the promise of a sync that has just returned.
func (m *model) checkSynced(troubled bool, answer answer) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	recently := time.Now().Add(-time.Minute)
	troubled = troubled || m.refusing || m.refusedAt.After(recently) || m.interruptedAt.After(recently)
	settled := true
	for _, t := range m.selected() {
		failed := (troubled || m.locationIsTaken(t)) && slices.ContainsFunc(answer.GivenUp, func(f state.FailedTable) bool { return f.Table.Table == t.name })
		overtaken := t.swappedAt.After(answer.at) // by a copy that it did not wait for
		// The caller is told of a failure, though the table has recovered since.
		if failed && moves(t.status()) || overtaken && t.record.History != nil {
			settled = false
			continue
		}
		if violation := m.checkTable(t, troubled); violation != nil {
			return violation
		}
		settled = settled && t.causes.count == 0 && t.record.Copy == nil
	}
	m.settleCauses(settled)
	for _, t := range m.tracks {
		if violation := cmp.Or(m.checkKept(t), m.checkSetAside(t)); violation != nil && !troubled {
			return violation
		}
	}
	return nil
}

func (m *model) checkTable(t *track, troubled bool) *Violation {
	status, r, last := t.status(), t.record, len(t.history)-1
	if !moves(status) {
		if m.explains(t, status, troubled) {
			return nil
		}
		why := t.activity.Failure
		if r != nil && why == "" {
			_, reason := r.Status()
			why = reason.String()
		}
		return &Violation{"a table stands still only for a cause", fmt.Sprintf("%s is %s: %s", t.name, status, why)}
	}
	// Old rows keep their old keys while a change that rewrote them waits, or its copy was declined.
	mixedKeys := slices.ContainsFunc(r.AcceptedKey, func(id schema.ColumnID) bool {
		return slices.Contains(r.Incomplete, id) || slices.Contains(r.Unlogged, id) && len(t.undecided()) > 0
	})
	if t.deceived || r.Lapses > 0 || mixedKeys {
		return nil
	}
	unequal := func(how string) *Violation {
		return &Violation{"a table is equal after a sync", fmt.Sprintf("%s is %s, and %s\n%s", t.name, status, how, m.spell(t, last))}
	}
	if t.destination == nil || m.find(t, last) < 0 {
		return unequal("its rows differ")
	}
	t.reached = last
	// A call waits for one copy. A later one may have been swapped in as it returned.
	aligning := t.causes.attempts > 1 && r.History != nil && r.History.Aligning != nil
	waits := len(t.undecided()) > 0 || r.Refusal != nil || r.Copy != nil || aligning
	if waits {
		return nil
	}
	if difference := m.strictDifference(t); difference != "" {
		return unequal(difference)
	}
	if violation := m.checkPast(t, t.whole); violation != nil {
		return violation
	}
	t.whole, t.renewed = last, nil
	t.causes.settle()
	return m.checkHeld(t, m.whole[t.at])
}

// explains reports whether something has happened that a table's status may rest on.
func (m *model) explains(t *track, status follow.Status, troubled bool) bool {
	if t.record == nil {
		return false
	}
	r, decisionWaits := t.record, len(t.undecided()) > 0
	troubled = troubled || m.locationIsTaken(t)
	switch status {
	case follow.StatusPaused:
		return true
	case follow.StatusPending:
		return decisionWaits
	case follow.StatusSkipped:
		return decisionWaits || len(t.source().Key()) == 0
	case follow.StatusHalted:
		return decisionWaits || t.keyIsExcluded() || (t.altered || m.renamed) && !r.Rules.FilterFault.IsZero() ||
			r.Rules.Replace && r.NeedsTimes()
	case follow.StatusFailed:
		return r.Obstacle == "" && troubled || r.Obstacle != "" && (t.altered || t.causes.cramped)
	default:
		return false
	}
}

func (t *track) keyIsExcluded() bool {
	return slices.ContainsFunc(t.record.AcceptedKey, func(id schema.ColumnID) bool { return slices.Contains(t.record.Rules.Excluded, id) })
}

// strictDifference compares a table for which nothing waits by the source's present names, types and key.
func (m *model) strictDifference(t *track) string {
	r, source := t.record, t.source()
	if len(m.cfg.Table(r.Name).Where) > 0 && len(t.tested) == 0 || len(t.tested) != len(r.Rules.Where) {
		return "its rows were chosen by another where"
	}
	if t.at != t.name && r.RenameRefusal.IsZero() {
		return "it still has the name " + t.at
	}
	if len(r.Source.Columns) != len(source.Columns) {
		return "its record has other columns"
	}
	live := slices.DeleteFunc(slices.Clone(t.destination.Shape.Columns), func(c sink.Column) bool { return c.Dropped })
	var compared []sink.Column
	for i, want := range source.Columns {
		id := r.Source.Columns[i].ID
		if slices.Contains(r.Rules.Excluded, id) {
			continue
		}
		if slices.Contains(r.Rules.Hashed, id) {
			want.Type = schema.Type{Kind: schema.String}
		}
		if r.Rules.Replace {
			want.Key = 0
		}
		at := slices.IndexFunc(live, func(c sink.Column) bool { return c.Name == want.Name && c.Type == want.Type && c.Key == want.Key })
		if at < 0 {
			return fmt.Sprintf("it lacks the column %s %s", want.Name, want.Type)
		}
		if !slices.Contains(r.Incomplete, id) {
			compared = append(compared, live[at])
		}
		live = slices.Delete(live, at, at+1)
	}
	if len(live) > 0 {
		return "it has the column " + live[0].Name
	}
	if !slices.Equal(m.destinationLines(t.destination, compared), sourceLines(t.chosen(source), compared)) {
		return "its values differ"
	}
	return ""
}

// behind describes a table that should have caught up although others are troubled, or returns "".
func (m *model) behind(only string, troubled []string, stalls bool) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	// A cascade is traced through the tables above, and a stalled chunk takes one of backfill.workers.
	tracing := slices.ContainsFunc(troubled, func(name string) bool { return m.track(name).cascadesSince(0) })
	for _, t := range m.selected() {
		r := t.record
		if r == nil || only != "" && only != t.name || slices.Contains(troubled, t.name) || only == "" && tracing && t.cascadesSince(0) || stalls && r.Copy != nil {
			continue
		}
		status, _ := r.Status()
		excused := r.Rules.Replace || t.lapsed || t.tampered || t.deceived || m.refusing || r.Refusal != nil || m.locationIsTaken(t)
		if moves(status) && !excused && !m.reaches(t, len(t.history)-1) {
			return fmt.Sprintf("%s is %s %s\n%s", t.name, t.status(), t.activity.Failure, m.spell(t, len(t.history)-1))
		}
	}
	return ""
}

// remedies lists the directives by which an operator gets the tables going.
func (m *model) remedies() (directives []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, t := range m.selected() {
		switch r := t.record; {
		case r == nil || !r.SkipReason().IsZero():
		case r.Paused:
			directives = append(directives, "resume "+t.name)
		case len(t.undecided()) > 0:
			directives = append(directives, "approve "+t.name)
		case r.Followed() && !r.Rules.Replace && t.keyIsExcluded(), !r.Rules.FilterFault.IsZero(), m.locationIsTaken(t),
			r.Rules.Replace && r.NeedsTimes():
		case r.Obstacle != "" || t.deceived || r.Lapses > 0 || len(r.Incomplete) > 0:
			directives = append(directives, "backfill "+t.name)
		case t.status() != follow.StatusStreaming || r.Refusal != nil:
			directives = append(directives, "wait 2s")
		}
	}
	return directives
}

// refusesARow reports whether a table keeps failing because the destination refuses the shape that its rows need.
func (m *model) refusesARow() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.selected(), func(t *track) bool { return t.record != nil && t.record.Refusal != nil && t.activity.Failure != "" })
}
