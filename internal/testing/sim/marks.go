package sim

import (
	"fmt"
	"slices"

	"github.com/tailwater-cdc/tailwater/internal/base/valuetext"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/internal/testing/memsink"
	"github.com/tailwater-cdc/tailwater/internal/testing/memsource"
	"github.com/tailwater-cdc/tailwater/sink"
)

// checkMarks looks for each key that was written after the version at an index, and for the last values of deleted ones.
func (m *model) checkMarks(t *track, since int) *Violation {
	rows := m.linesOf(m.whole[t.at])
	plain := m.marksAreExact(t, since)
	later := map[string]bool{}
	for i := len(t.history) - 1; i > since; i-- {
		for _, w := range t.writesOf(i) {
			promise := ""
			switch line := rows[w.key]; {
			case len(line) == 0:
				promise = "a deleted row stays"
			case plain && w.row == nil && !later[w.key] && !m.isLastState(t, i, w, line[0]):
				promise = "a marked row has its last values and the time of its delete"
			}
			if later[w.key] = true; promise != "" {
				return &Violation{promise, fmt.Sprintf("key %s of %s, version %d\n%s\n%s", w.key, t.name, i, m.spellDestination(m.whole[t.at]), m.spell(t, since))}
			}
		}
	}
	return nil
}

// marksAreExact reports whether the log has shown every write since the version at an index, and none has had to wait.
func (m *model) marksAreExact(t *track, since int) bool {
	mixed := func(v version) bool { return v.Table == nil || v.migration && len(v.wrote) > 0 || v.truncated }
	return !t.startedEmpty && !t.cascadesSince(0) && !t.causes.lied && !t.causes.attached &&
		!m.failedOver && !m.everLapsed && !m.everFiltered && !slices.ContainsFunc(t.history[since+1:], mixed)
}

// isLastState compares a marked row with the row that the version at an index deleted, or wrote before it did that. A
// column that a migration has changed counts only if the log has given its value since.
func (m *model) isLastState(t *track, i int, w effect, marked memsink.Row) bool {
	v, columns := t.history[i], t.comparable(t.history[i-1:])
	same := func(row []string, logged bool) bool {
		return !slices.ContainsFunc(columns, func(c sink.Column) bool {
			at := v.Find(c.Name)
			value, held := marked[c.ID]
			leftOut := m.dialect == memsource.Postgres && v.Columns[at].Declared == "text" && row[at] == w.was[at]
			if slices.Contains(t.causes.altered, v.Columns[at].Serial) && (!logged || leftOut) {
				return false
			}
			if !held {
				return row[at] != memsource.Null && !m.everHid && !m.everWaited
			}
			return m.unhash(value.Text) != row[at]
		})
	}
	settled := !slices.ContainsFunc(t.history[i:], func(v version) bool { return v.migration })
	wrote := slices.DeleteFunc(slices.Clone(v.wrote), func(row []string) bool { return !oneKey(v, row, w.was) })
	return marked[follow.DeletedAt].Text == valuetext.Timestamp(v.at.UnixMicro()) &&
		(len(wrote) != 1 || !settled || same(wrote[0], true) || same(w.was, true)) && (len(wrote) > 0 || same(w.was, false))
}

func oneKey(v version, a, b []string) bool {
	for i, c := range v.Columns {
		if c.Key > 0 && a[i] != b[i] {
			return false
		}
	}
	return true
}
