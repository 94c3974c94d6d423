package follow

import (
	"slices"

	"github.com/tailwater-cdc/tailwater/internal/notice"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

// Delivered records that the destination has taken a shape.
func (t *Table) Delivered(shape sink.Shape, s Surroundings, j *Journal) {
	t.Written = &shape
	if refusal := t.Refusal; refusal != nil {
		t.Refusal = nil
		t.fill(refusal.Lacked, s)
	}
	for _, c := range t.Open {
		if c.Status == Failed {
			c.Status, c.Note, c.Unannounced = Applied, "", true
			t.update(c, j)
		}
	}
	t.Plan(s, j)
}

// fill brings in the values that columns missed while the destination refused them.
func (t *Table) fill(columns []schema.ColumnID, s Surroundings) {
	switch {
	case len(columns) == 0 || !t.Mirrored():
	case s.Settings(t.Name).Schema.Backfill == schema.BackfillNever:
		t.Incomplete = with(t.Incomplete, columns...)
	default:
		t.demand("rows were written while the destination refused a column", false)
		t.Copy.Fills = with(t.Copy.Fills, columns...)
	}
}

// Refused records that the destination would not take the accepted changes. If rows are to go on in the written
// shape, the columns that it lacks will need filling.
func (t *Table) Refused(reason string, rowsFollow bool, j *Journal) {
	refusal := Refusal{Reason: reason}
	if t.Refusal != nil {
		refusal.Lacked = t.Refusal.Lacked
	}
	if rowsFollow {
		for _, c := range t.Live.Columns {
			if _, written := t.Written.Column(c.ID); !written {
				refusal.Lacked = with(refusal.Lacked, c.ID)
			}
		}
	}
	t.Refusal = &refusal
	var failed []Change
	for _, c := range t.Open {
		if c.Status == Applied {
			c.Status, c.Note, c.Unannounced = Failed, reason, false
			t.update(c, j)
			failed = append(failed, c)
		}
	}
	for _, set := range bySet(failed) {
		t.announce(set, notice.FailedToFollow, reason, j)
	}
}

func (t *Table) announceFollowed(j *Journal) {
	var followed []Change
	for i := range t.Open {
		if c := &t.Open[i]; c.Unannounced {
			c.Unannounced = false
			followed = append(followed, *c)
		}
	}
	for _, set := range bySet(followed) {
		t.announce(set, notice.Followed, "", j)
	}
}

// closeDelivered forgets the applied changes, all of which the destination now has.
func (t *Table) closeDelivered(j *Journal) {
	t.announceFollowed(j)
	t.Open = slices.DeleteFunc(t.Open, func(c Change) bool { return c.Status == Applied })
}

func bySet(changes []Change) [][]Change {
	var sets [][]Change
	for i, c := range changes {
		if i == 0 || c.Set != changes[i-1].Set {
			sets = append(sets, nil)
		}
		sets[len(sets)-1] = append(sets[len(sets)-1], c)
	}
	return sets
}
