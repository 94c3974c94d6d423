package follow

import (
	"cmp"
	"slices"

	"github.com/tailwater-cdc/tailwater/internal/model/reason"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

// approval is how a change came to be accepted.
type approval struct {
	asked      bool // by a person, so that its copy never waits for approval
	noBackfill bool
	step       *Step // what the source has proven of its values
	exact      bool  // as in cdc.Observation
}

// accept moves a change into the accepted shape and demands the copy that it needs.
func (t *Table) accept(c Change, how approval, place uint64, j *Journal) {
	if c.Note.Equal(reason.PastIsSetAside) && !how.noBackfill {
		defer t.approveSetAside()
	}
	c.Status, c.Note = Applied, reason.Reason{}
	t.clearObstacle()
	if how.noBackfill {
		c.CopyReason, c.Reads = reason.Reason{}, ReadsNothing
	}
	if how.step != nil && c.Reads == ReadsColumns && !c.Rebuild {
		c.Reads = ReadsNothing
	}
	t.update(c, j)
	id := c.After.ID
	unlogged := c.Kind != schema.ColumnRenamed && slices.Contains(t.Unlogged, id)
	switch c.Kind {
	case schema.TableAdded:
		t.admit(how.asked, j)
		t.Copy.Empty = how.noBackfill
		return
	case schema.TableDropped:
		t.DropAccepted = true
	case BackfillNeeded:
		t.answerCopy(!how.noBackfill, j)
		return
	case schema.KeyChanged:
		t.AcceptedKey, t.Repairs = c.Key, nil
		t.standStill(place)
	case schema.TableRenamed:
		t.Accepted.Name = c.To
		t.AbandonAttempt()
	case schema.ColumnRenamed:
		t.acceptColumn(c.Change)
	default:
		t.acceptColumn(c.Change)
		t.Unlogged, t.Missed, t.Suspect = without(t.Unlogged, id), without(t.Missed, id), without(t.Suspect, id)
	}
	t.oweValues(c, unlogged, how, place)
	switch {
	case !c.CopyReason.IsZero():
		if unlogged && c.Kind == schema.ColumnRetyped { // old and new values must not mix
			t.stopAt(place)
		}
		if c.Afresh {
			t.demandAfresh(c.CopyReason, how.asked)
		} else {
			t.want(c.CopyReason, how.asked)
		}
	case unlogged && t.Mirrored():
		t.AbandonAttempt()
		if t.Live != nil {
			t.Incomplete = with(t.Incomplete, id)
		}
	}
}

// oweValues adds to the scope what an accepted change does to a column's values.
func (t *Table) oweValues(c Change, unlogged bool, how approval, place uint64) {
	id := c.After.ID
	switch {
	case unlogged && c.CopyReason.IsZero() && t.Live != nil: // it stays incomplete
	case unlogged && how.step != nil:
		t.owe(func(s *Scope) { s.derive(*how.step) })
	case unlogged:
		t.owe(func(s *Scope) {
			if s.read(id, doubtAfter(place, how.exact)); c.Kind == schema.ColumnAdded && t.KeepsMarkedRows() && !t.KeyIsHashed() { // doubtful rows are read again by key
				s.ReadSince = earliest(s.ReadSince, place)
			}
		})
	case c.Kind == schema.ColumnAdded: // if it arrives with a copy, that has to know since when rows hold it
		t.owe(func(s *Scope) { s.derive(Step{Column: id, Place: place, Added: true}) })
	case c.Kind == schema.ColumnRetyped && t.Scope.Touches(id) && !sink.Widens(c.Before.Type, c.After.Type):
		t.owe(func(s *Scope) { s.read(id, unknownPlace) })
		t.AbandonAttempt()
	}
}

func (t *Table) acceptColumn(c schema.Change) {
	i := slices.IndexFunc(t.Accepted.Columns, func(old schema.Column) bool { return old.ID == c.Column().ID })
	switch c.Kind {
	case schema.ColumnAdded:
		t.Accepted.Columns = slices.Concat(t.Accepted.Columns, []schema.Column{c.After}) // append would double what each table holds
	case schema.ColumnDropped:
		t.Accepted.Columns = slices.Delete(t.Accepted.Columns, i, i+1)
		t.keepDropped(c.Before.ID, c.Before.Comment)
	case schema.ColumnRenamed:
		t.Accepted.Columns[i].Name = c.After.Name
	case schema.ColumnRetyped:
		t.Accepted.Columns[i].Type, t.Accepted.Columns[i].Declared = c.After.Type, c.After.Declared
	}
}

// keepDropped retires a column if the destination has it or is about to.
func (t *Table) keepDropped(id schema.ColumnID, comment string) {
	t.Incomplete = without(t.Incomplete, id)
	shape := t.Live
	if attempt := cmp.Or(t.Swapping, t.Attempt()); shape == nil && attempt != nil {
		shape = &attempt.Shape
	}
	if shape == nil {
		return
	}
	if column, ok := shape.Column(id); ok {
		column.Dropped, column.Key = true, 0
		if slices.Contains(t.Rules.Hashed, id) { // the copy that hashes it may be yet to come
			column.Type = schema.Type{Kind: schema.String}
		}
		column.Description = comment // the shape may hold an annotation, which can still be cleared
		t.Retired = append(t.Retired, column)
	}
}
