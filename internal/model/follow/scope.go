package follow

import (
	"math"
	"slices"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/model/notice"
	"github.com/tailwater-cdc/tailwater/internal/model/reason"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

// Scope is what the live table lacks, as the causes of a backfill have piled up. It only grows until the next swap, and
// is replaced, never changed in place. The first release stored none, so its copies start afresh.
type Scope struct {
	// Everything says that any row may differ from the source. Otherwise the live table and the spool are right but for
	// what the other fields say.
	Everything bool    `json:"everything,omitempty"`
	Afresh     bool    `json:"afresh,omitempty"`  // and every row is to be rewritten, without the values of dropped columns
	Hashing    Hashing `json:"hashing,omitempty"` // of the values that the live table holds

	Read  []schema.ColumnID `json:"read,omitempty"` // columns whose values only the source knows
	Steps []Step            `json:"steps,omitempty"`

	Lost         []cdc.Part `json:"lost,omitempty"` // parts with bounds, which may have lost rows
	LostAnywhere bool       `json:"lost_anywhere,omitempty"`
	Attached     []cdc.Part `json:"attached,omitempty"`

	// Doubt is the place below which a row in the spool may be older than what is to be read.
	Doubt uint64 `json:"doubt,omitempty"`
	// ReadSince is where the first new column of Read came, in a table that keeps rows. Those that have gone since have
	// their values only in the spool.
	ReadSince *uint64 `json:"read_since,omitempty"`
	// Redo are the keys that were repaired meanwhile. The spool does not hold those rows, so a swap reads them again.
	Redo []cdc.Key `json:"redo,omitempty"`
	From *Origin   `json:"from,omitempty"`
}

// Hashing gives, for each hashed column, the id of the key that it is hashed with.
type Hashing map[schema.ColumnID]string

// Origin is the kept table of an earlier name, from which a new table is made.
type Origin struct {
	Name        schema.Name `json:"name"`
	Destination schema.Name `json:"destination"`
	Copies      int         `json:"copies"`
	Shape       sink.Shape  `json:"shape"`
	Place       uint64      `json:"place"` // of the rename
}

// unknownPlace stands for a change that the log may not have reached yet.
const unknownPlace = math.MaxUint64

// maxRedo and maxParts bound a record. Past them, reading everything is cheaper.
const maxRedo, maxParts = 100_000, 1000

// Partial reports whether a backfill can build on the live table and the spool.
func (s *Scope) Partial() bool { return s != nil && !s.Everything }

// Touches reports whether the live table's values in a column are to be replaced.
func (s *Scope) Touches(id schema.ColumnID) bool {
	return s != nil && (slices.Contains(s.Read, id) || slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Column == id }))
}

// Since is the place from which the spool is needed even if the live table has taken its rows, if there is one: the
// live table takes them without its new columns.
func (s *Scope) Since() (place *uint64) {
	if !s.Partial() {
		return nil
	}
	if place = s.ReadSince; s.From != nil {
		place = earliest(place, s.From.Place)
	}
	for _, step := range s.Steps {
		if step.Added {
			place = earliest(place, step.Place)
		}
	}
	return place
}

func (s *Scope) read(id schema.ColumnID, doubt uint64) {
	s.Read, s.Doubt = with(s.Read, id), max(s.Doubt, doubt)
	s.Steps = slices.DeleteFunc(slices.Clone(s.Steps), func(step Step) bool { return step.Column == id })
}

func (s *Scope) derive(step Step) {
	if slices.Contains(s.Read, step.Column) {
		s.Doubt = unknownPlace
	} else {
		s.Steps = append(slices.Clip(s.Steps), step)
	}
}

// unpin has new columns read, so that the spool need not be kept for them.
func (s *Scope) unpin() {
	s.Everything, s.ReadSince = s.Everything || s.From != nil, nil
	for _, step := range s.Steps {
		if step.Added {
			s.read(step.Column, unknownPlace)
		}
	}
}

func everything(s *Scope) { s.Everything = true }

func afresh(s *Scope) { s.Everything, s.Afresh = true, true }

// owe adds to what the live table lacks. It must come before whatever demands the copy or stops the table.
func (t *Table) owe(add func(*Scope)) {
	var scope Scope
	switch {
	case t.Scope != nil:
		scope = *t.Scope
	case t.Live == nil || t.Copy != nil || t.StaleAt != nil: // it starts afresh already
		return
	default:
		scope.Hashing = t.Rules.hashing()
	}
	add(&scope)
	if scope.Everything || t.Rules.Replace || len(scope.Redo) > maxRedo || len(scope.Lost)+len(scope.Attached) > maxParts {
		for _, step := range scope.Steps {
			scope.Read = with(scope.Read, step.Column)
		}
		scope = Scope{Everything: true, Afresh: scope.Afresh, Hashing: scope.Hashing, Read: scope.Read}
	}
	widened := t.Scope.Partial() && scope.Everything
	if t.Scope = &scope; scope.Everything && t.Live == nil {
		t.Scope = nil
	}
	if widened {
		t.AbandonAttempt()
	}
}

// redo has the next swap read again the rows that were repaired in the live table, since its base may be older.
func (t *Table) redo(keys []cdc.Key) {
	switch attempt := t.Attempt(); {
	case t.Scope.Partial():
		t.owe(func(s *Scope) { s.Redo = slices.Concat(s.Redo, keys) })
	case t.Scope != nil && attempt != nil && attempt.Plan != nil && len(t.Scope.Redo) < maxRedo:
		scope := *t.Scope // their values are right without this, but they could get back an earlier time
		scope.Redo = slices.Concat(scope.Redo, keys)
		t.Scope = &scope
	}
}

// KeepsSpool reports whether a copy holds rows in the spool that the live table has taken.
func (t *Table) KeepsSpool() bool {
	return t.Attempt() != nil || t.Scope.Since() != nil || t.historyWaits()
}

// Unpin lets go of the spool that is kept for a copy which has yet to start.
func (t *Table) Unpin() {
	if t.Attempt() == nil && t.Scope.Since() != nil {
		t.owe((*Scope).unpin)
	}
	if t.Attempt() == nil && t.historyWaits() {
		t.changeHistory(func(h *History) { h.WaitsAt, h.Unpinned = nil, true })
	}
}

// RolledBack says that the live table is in some earlier state, in which a hashed column may have been in the clear.
func (t *Table) RolledBack() {
	if len(t.Rules.Hashed) > 0 && !t.Gone {
		t.owe(afresh)
	}
}

// Widen takes the copy to the next larger plan, because its present one cannot be carried out.
// Differing are the columns, if any, in which a sample has shown derived values to be wrong.
func (t *Table) Widen(differing []schema.ColumnID, j *Journal) {
	var names []string
	for _, id := range differing {
		names = append(names, t.ColumnName(id))
	}
	if names != nil {
		j.Notify(notice.Notice{Kind: notice.SampleMismatch, Table: t.Name, Columns: names, Detail: reason.SampleDiffers(names)})
	}
	if t.AbandonAttempt(); t.Scope.Partial() {
		t.owe(func(s *Scope) { s.Everything, s.Read = true, with(s.Read, differing...) })
	} else if t.Followed() {
		t.owe(afresh)
	}
}
