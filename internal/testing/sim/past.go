package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tailwater-cdc/tailwater/internal/base/valuetext"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/internal/testing/memsink"
	"github.com/tailwater-cdc/tailwater/internal/testing/memsource"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

// The rest of the model sees only a table's live rows. This file holds marked rows and versions to their promises.

const pastIsKept = "the past is kept"

// isPast reports whether a destination table is a history, or was set aside.
func isPast(name string) bool {
	return strings.HasSuffix(name, "__history") || strings.Contains(name, "__before_")
}

// liveRows leaves out a table's marked rows and the columns that mark them.
func liveRows(s *memsink.Snapshot) *memsink.Snapshot {
	if s == nil || len(follow.Marks(s.Shape)) == 0 {
		return s
	}
	return view(s, func(row memsink.Row) bool { return row[follow.DeletedAt].Text == "" })
}

func view(s *memsink.Snapshot, shows func(memsink.Row) bool) *memsink.Snapshot {
	shown := &memsink.Snapshot{Shape: s.Shape, Plan: s.Plan, Rows: maps.Clone(s.Rows)}
	shown.Shape.Columns = slices.DeleteFunc(slices.Clone(s.Shape.Columns), func(c sink.Column) bool { return c.Role != "" })
	maps.DeleteFunc(shown.Rows, func(_ string, row memsink.Row) bool { return !shows(row) })
	return shown
}

func (m *model) keyOf(shape sink.Shape, row memsink.Row) string {
	var values []string
	for _, c := range shape.Key() {
		if c.Role == "" {
			values = append(values, m.unhash(row[c.ID].Text))
		}
	}
	return strings.Join(values, "|")
}

func versionOf(row memsink.Row) int64 {
	number, _ := strconv.ParseInt(row[follow.Version].Text, 10, 64) // checkLines finds one that is missing
	return number
}

// linesOf gives each key's versions in order, or its one row.
func (m *model) linesOf(s *memsink.Snapshot) map[string][]memsink.Row {
	lines := map[string][]memsink.Row{}
	for _, row := range s.Rows {
		key := m.keyOf(s.Shape, row)
		lines[key] = append(lines[key], row)
	}
	for _, line := range lines {
		slices.SortFunc(line, func(a, b memsink.Row) int { return cmp.Compare(versionOf(a), versionOf(b)) })
	}
	return lines
}

// pastCommit takes a commit to any table, with its kept rows.
func (m *model) pastCommit(name string, now *memsink.Snapshot) {
	old := m.whole[name]
	m.whole[name] = now
	table, isHistory := strings.CutSuffix(name, "__history")
	if len(now.Shape.Key()) == 0 {
		return
	}
	if isHistory {
		m.checkLines(name, now)
	}
	r := m.writerOf(table).record
	if old == nil || r == nil || m.everFiltered && !isHistory || r.Narrowed || m.restarts(r, isHistory) {
		return
	}
	lines := m.linesOf(now)
	for _, was := range old.Rows {
		key := m.keyOf(old.Shape, was)
		marked := was[follow.DeletedAt].Text != ""
		at := slices.IndexFunc(lines[key], func(row memsink.Row) bool { return versionOf(row) == versionOf(was) })
		marks := m.cfg.TableKnownAs(r.KnownAs()...).Deletes == "mark" && len(follow.Marks(old.Shape)) > 0 && !r.Gone
		switch {
		case at < 0 && (isHistory || marks):
			m.violate(pastIsKept, "%s has lost row %s %s\n%s", name, key, was[follow.Version].Text, m.spellDestination(now))
		case at < 0:
		case !isHistory && m.replayedOver(table, was, now):
		case isHistory && r.Refusal != nil: // it may have taken a shape that its table was then refused
		case isHistory || marked && !m.failedOver && lines[key][at][follow.DeletedAt].Text == was[follow.DeletedAt].Text:
			m.checkValuesKept(name, old.Shape, now.Shape, was, lines[key][at])
		}
	}
}

// replayedOver reports whether a swap may have marked a row again from what its copy read. That lacks dropped columns if
// it is afresh, and may have another row's large values under a key that the marked row has left.
func (m *model) replayedOver(table string, was memsink.Row, now *memsink.Snapshot) bool {
	t := m.writerOf(table)
	if t.whole >= len(t.history) || was[follow.DeletedAt].Text < valuetext.Timestamp(t.history[t.whole].at.UnixMicro()) || now.Plan == nil {
		return false
	}
	return now.Plan.Afresh || m.dialect == memsource.Postgres && (now.Plan.Whole || len(now.Plan.Read) > 0 || t.truncatedSince(t.whole)) && t.movedKeysSince(t.whole)
}

func (t *track) movedKeysSince(i int) bool {
	for ; i+1 < len(t.history); i++ {
		if before, now := t.history[i], t.history[i+1]; before.Table != nil && now.Table != nil && !now.migration && len(now.wrote) > 0 && movesKey(before.Table, now.Table) {
			return true
		}
	}
	return false
}

// restarts reports whether the table's next commit may leave its past behind, because that has been set aside.
func (m *model) restarts(r *follow.Table, history bool) bool {
	if history {
		return r.History != nil && r.History.Reshaping != nil && r.History.Reshaping.Restart
	}
	return r.Swapping != nil && r.Swapping.Restarts
}

// checkValuesKept looks for each value of a kept row in its column, or in one that it has moved aside to.
func (m *model) checkValuesKept(name string, old, now sink.Shape, was, row memsink.Row) {
	for _, c := range old.Columns {
		value, held := was[c.ID]
		if _, stays := now.Column(c.ID); !held || !stays || c.ID == follow.Slot || m.relabelled {
			continue
		}
		if plain := m.unhash(value.Text); m.droppedByHand && plain != value.Text && hash(m.cfg.HashKey, plain) != value.Text {
			continue
		}
		same := func(other sink.Column) bool {
			return (other.ID == c.ID || other.Dropped) && m.unhash(row[other.ID].Text) == m.unhash(value.Text)
		}
		if !slices.ContainsFunc(now.Columns, same) && (!c.Dropped || len(row[c.ID].Text) != len(hash("", ""))) {
			m.violate(pastIsKept, "row %s of %s had %s in %s, and now has %q", m.keyOf(now, row), name, value.Text, c.Name, row[c.ID].Text)
		}
	}
}

func (m *model) checkLines(name string, history *memsink.Snapshot) {
	for key, line := range m.linesOf(history) {
		for i, row := range line {
			from, to, slot := row[follow.ValidFrom].Text, row[follow.ValidTo].Text, row[follow.Slot].Text
			next, last := "", i == len(line)-1
			if !last {
				next = line[i+1][follow.ValidFrom].Text
			}
			fits := to == next && (last || from <= to)
			if row[follow.Op].Text == follow.OpDelete {
				fits = to == from && (last || next >= to)
			}
			if m.everFiltered && to != "" && from <= to && (last || next >= to) { // a narrower `where` has taken its successor
				fits = true
			}
			placed := slot == row[follow.Version].Text && to != "" || last && slot == "0"
			if !fits || !placed || from == "" || i > 0 && versionOf(line[i-1]) == versionOf(row) {
				m.violate("a key's versions follow each other", "key %s of %s\n%s", key, name, m.spellDestination(history))
			}
		}
	}
}

// checkPast holds the marked rows and the history of a table that has caught up against what the source did. The
// versions after the index are those since it was last found equal.
func (m *model) checkPast(t *track, since int) *Violation {
	keep, history := t.record.Rules.Keep, m.whole[t.at+"__history"]
	unbroken := t.kept == keep && t.causes.rung < readsEverything && !t.causes.cramped
	t.kept = keep
	if keep.Marks && unbroken {
		if violation := m.checkMarks(t, since); violation != nil {
			return violation
		}
	}
	if violation := m.checkHeld(t, history); violation != nil || !keep.History {
		return violation
	}
	if history == nil {
		return &Violation{"a history is kept", t.name + " has none"}
	}
	columns := slices.DeleteFunc(slices.Clone(t.destination.Shape.Columns), func(c sink.Column) bool { return c.Dropped })
	current := view(history, func(row memsink.Row) bool { return row[follow.ValidTo].Text == "" })
	for _, c := range columns {
		if held, _ := history.Shape.Column(c.ID); held.Name != c.Name || held.Type != c.Type {
			return &Violation{"a history has its table's columns", fmt.Sprintf("%s: %s", t.name, m.spellDestination(history))}
		}
	}
	if !slices.Equal(m.destinationLines(current, columns), m.destinationLines(t.destination, columns)) {
		return &Violation{"current versions are the live rows", fmt.Sprintf("%s\n%s\n%s", t.name, m.spellDestination(history), m.spell(t, since))}
	}
	exact := t.record.History.ExactSince
	if exact.IsZero() && !m.everLapsed || unbroken && !exact.Equal(t.exactSince) {
		return &Violation{"a history stays exact without a cause", fmt.Sprintf("%s is exact since %s, and was since %s", t.name, exact, t.exactSince)}
	}
	if t.exactSince = exact; exact.IsZero() || m.failedOver {
		return nil
	}
	return m.checkVersions(t, history, exact)
}

// effect is what one transaction left of a key.
type effect struct {
	key string
	row []string // nil for a delete
	was []string // nil for an insert
}

// writesOf lists what the version at an index did by row events, if nothing else can have had a part in it.
func (t *track) writesOf(i int) (writes []effect) {
	v, before := t.history[i], t.history[max(i-1, 0)].Table
	key := t.destination.Shape.Key()
	plain := v.logged && !v.migration && !v.stale && !v.cascaded && v.Table != nil && before != nil && !t.filtered()
	if !plain || i == 0 || len(v.Key()) != len(key) || slices.ContainsFunc(key, func(c sink.Column) bool { return v.Find(c.Name) < 0 || t.reused[c.Name] }) {
		return nil
	}
	byKey := func(rows [][]string) map[string][]string {
		found := map[string][]string{}
		for _, row := range rows {
			var values []string
			for _, c := range key {
				values = append(values, row[v.Find(c.Name)])
			}
			found[strings.Join(values, "|")] = row
		}
		return found
	}
	had, has := byKey(before.Rows), byKey(v.Rows)
	for key, row := range has {
		if !slices.Equal(had[key], row) {
			writes = append(writes, effect{key, row, had[key]})
		}
	}
	for key, row := range had {
		if has[key] == nil {
			writes = append(writes, effect{key: key, was: row})
		}
	}
	return writes
}

// checkVersions looks for exactly one version of each write since the history is exact.
func (m *model) checkVersions(t *track, history *memsink.Snapshot, exact time.Time) *Violation {
	lines, numbers := m.linesOf(history), map[int]int64{}
	unlogged := t.startedEmpty || t.cascadesSince(0) || slices.ContainsFunc(t.history, func(v version) bool { return v.Table != nil && len(v.Unlogged) > 0 })
	var last int64
	for i, v := range t.history {
		for _, w := range t.writesOf(i) {
			if !v.at.Truncate(time.Microsecond).After(exact) {
				break
			}
			found := slices.DeleteFunc(slices.Clone(lines[w.key]), func(row memsink.Row) bool {
				return row[follow.ValidFrom].Text != valuetext.Timestamp(v.at.UnixMicro()) || row[follow.Op].Text == follow.OpCopy
			})
			if len(found) == 1 && m.isVersion(t, v, w, found[0], unlogged) && versionOf(found[0]) > last {
				if numbers[i] = cmp.Or(numbers[i], versionOf(found[0])); numbers[i] == versionOf(found[0]) {
					continue
				}
			}
			if len(found) == 1 || !unlogged || len(found) == 0 && w.row != nil && !t.cascadesSince(0) {
				return &Violation{"each write is one version", fmt.Sprintf("key %s of %s, version %d at %s, exact since %s\n%s\n%s", w.key, t.name, i,
					v.at.UTC().Format(time.TimeOnly+".000"), exact.Format(time.TimeOnly+".000"), m.spellDestination(history), m.spell(t, i-1))}
			}
		}
		last = max(last, numbers[i])
	}
	return nil
}

// isVersion compares a version with a write. After unlogged changes, an insert cannot be told from an update.
func (m *model) isVersion(t *track, v version, w effect, row memsink.Row, unlogged bool) bool {
	op := row[follow.Op].Text
	if w.row == nil || op == follow.OpDelete {
		return w.row == nil && op == follow.OpDelete
	}
	if !unlogged && (w.was != nil) != (op == follow.OpUpdate) {
		return false
	}
	return !slices.ContainsFunc(t.comparable([]version{v}), func(c sink.Column) bool {
		value, held := row[c.ID]
		if !held { // its column may have waited, or moved aside
			return c.Name == "n" && !t.altered && !m.everHid && w.row[v.Find(c.Name)] != memsource.Null
		}
		return !unlogged && m.unhash(value.Text) != w.row[v.Find(c.Name)]
	})
}

// checkSetAside holds a past that was set aside to the rules of the table that it came from.
func (m *model) checkSetAside(t *track) *Violation {
	if r := t.record; r == nil || r.PastOf == (schema.Name{}) || r.Deselected || r.Refusal != nil || t.activity.Failure != "" {
		return nil
	}
	return m.checkHeld(&track{name: t.record.PastOf.Table, standing: t.standing}, m.whole[t.name], m.whole[t.name+"__history"])
}

// movePast takes a rename or a removal, and reports whether the rest of the model knows nothing of that table.
func (m *model) movePast(from, to schema.Name) bool {
	if m.whole[to.Table] = m.whole[from.Table]; to.Table == "" {
		delete(m.whole, to.Table)
	}
	delete(m.whole, from.Table)
	return isPast(from.Table)
}
