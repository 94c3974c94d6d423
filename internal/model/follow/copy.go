package follow

import (
	"slices"
	"time"

	"github.com/tailwater-cdc/tailwater/internal/model/notice"
	"github.com/tailwater-cdc/tailwater/internal/model/reason"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

// Copy is a demand for a fresh copy of the table. Demands that pile up are one demand.
type Copy struct {
	Reason    reason.Reason     `json:"reason_code,omitzero"`
	Asked     bool              `json:"asked,omitempty"`     // by a person or the configuration, so it never waits for approval
	Required  bool              `json:"required,omitempty"`  // the accepted shape cannot reach the destination without it
	Suspected bool              `json:"suspected,omitempty"` // the live table flows, but some of its rows may be wrong
	Empty     bool              `json:"empty,omitempty"`     // the table is created without its old rows
	Routine   bool              `json:"routine,omitempty"`   // the refresh of a table that is replaced whole
	Tentative bool              `json:"tentative,omitempty"` // its only cause is attached parts, whose rows the log may have carried
	Probed    bool              `json:"probed,omitempty"`    // the log has not carried them
	Again     reason.Reason     `json:"again_code,omitzero"` // why another copy must follow the running attempt
	Fills     []schema.ColumnID `json:"fills,omitempty"`     // live columns that lack values until it is done
	Overflows int               `json:"overflows,omitempty"`
	Attempt   *Attempt          `json:"attempt,omitempty"`

	Refiltered bool `json:"refiltered,omitempty"` // `where` has changed
	MovesPast  bool `json:"moves_past,omitempty"` // a person has approved that kept rows and versions are set aside
	SetAside   bool `json:"set_aside,omitempty"`  // and they have been
}

// Mends reports whether the copy is for rows that may be wrong although the live table flows.
func (c *Copy) Mends() bool { return c.Suspected || !c.Again.IsZero() }

// Attempt is one try at a copy. It is never changed; whatever makes its chunks useless removes it.
type Attempt struct {
	ID    string     `json:"id"`
	From  uint64     `json:"from"` // the spool is replayed over the chunks from this Seq
	Shape sink.Shape `json:"shape"`
	Plan  *Plan      `json:"plan,omitempty"`
	// Head is how far the log had been read when it began. The live table takes its rows up to there before it is built on.
	Head uint64 `json:"head,omitempty"`
	// Hashing is that of the table that it makes. The first release did not record it.
	Hashing *Hashing `json:"hashing,omitempty"`

	At       time.Time                           `json:"at,omitzero"` // the source's time at Head
	Aside    map[schema.ColumnID]schema.ColumnID `json:"aside,omitempty"`
	Restarts bool                                `json:"restarts,omitempty"` // it leaves the past behind
}

// Attempt is the copy in progress, if there is one.
func (t *Table) Attempt() *Attempt {
	if t.Copy == nil {
		return nil
	}
	return t.Copy.Attempt
}

// CopyWaits reports whether a copy is needed but waits for a person.
func (t *Table) CopyWaits() bool {
	return t.Copy != nil && (t.find(BackfillNeeded, 0, Pending) != nil || t.find(BackfillNeeded, 0, Rejected) != nil)
}

// MayCopy reports whether a copy is needed and nothing holds it.
func (t *Table) MayCopy() bool {
	return t.Copy != nil && !t.Paused && (t.Followed() && !t.CopyWaits() && !t.frozen() || t.owesScrub())
}

// StartAttempt begins a copy at the present place. Applied is the Seq that the live table has reached.
func (t *Table) StartAttempt(id string, applied uint64, s Surroundings) {
	attempt := &Attempt{ID: id, From: s.Place, Head: s.Place, Hashing: new(t.Rules.hashing())}
	attempt.Aside, attempt.Restarts = t.Aside, t.Copy.SetAside
	if !s.Time.IsZero() { // no commit's own time, since the rows that it finds missing are known by it
		attempt.At = s.Time.UTC().Truncate(time.Microsecond).Add(time.Microsecond)
	}
	attempt.Shape, attempt.Plan = t.planCopy(s)
	t.Copy.Attempt, t.Copy.Again = attempt, reason.Reason{}
	t.Leftover = nil // opening a shadow discards the others
	if t.Gone {
		for _, c := range attempt.Shape.Columns {
			if t.Scope != nil && t.Scope.Hashing[c.ID] != "" { // it cannot be hashed afresh
				(*attempt.Hashing)[c.ID] = t.Scope.Hashing[c.ID]
			}
		}
		return
	}
	if attempt.Plan.Partial() {
		attempt.From = *earliest(t.Scope.Since(), max(applied, t.Limit(s.Place)))
	} else if t.Scope.Partial() { // nothing may count on the spool from here on
		t.Copy.Attempt = nil
		t.owe(everything)
		t.Copy.Attempt = attempt
	}
	if t.Live == nil || t.StaleAt != nil || t.Copy.Suspected {
		t.missWaitingColumns()
	}
	t.Published = t.Published || !t.Rules.Replace
}

// Swapped records that an attempt has become the live table.
func (t *Table) Swapped(done Attempt, rows int64, s Surroundings, j *Journal) {
	t.followSwap(done)
	t.settleAside(done)
	t.Live, t.Written, t.Swapping, t.Refusal = &done.Shape, &done.Shape, nil, nil
	t.Copies++
	t.Adopting = false
	for i, c := range t.Retired { // one may have been dropped while the copy changed its type
		if now, kept := done.Shape.Column(c.ID); kept && !slices.Contains(t.Rules.Hashed, c.ID) {
			t.Retired[i].Type = now.Type
		}
	}
	if current := t.Attempt(); current != nil && current.ID == done.ID && !t.Gone {
		t.finishCopy(done.Plan, rows, s, j)
	} else if t.Copy != nil || !t.Followed() { // the spool no longer fits the table that was just swapped in
		t.rebase(done)
		if t.Copy != nil && done.Restarts { // what it keeps from here on is another past
			t.Copy.MovesPast, t.Copy.SetAside = false, false
		}
		t.stopAt(0)
	}
	t.reassess(s, j)
	t.Plan(s, j)
	t.Delivered(done.Shape, s, j)
}

func (t *Table) finishCopy(plan *Plan, rows int64, s Surroundings, j *Journal) {
	finished, incomplete := *t.Copy, t.Incomplete
	t.Copy, t.Scope, t.StaleAt, t.Discarding, t.Incomplete, t.Lapses = nil, nil, nil, false, nil, 0
	if plan.Partial() {
		t.Incomplete = slices.DeleteFunc(incomplete, plan.Touches)
	}
	t.Narrowed = t.Narrowed || finished.Refiltered && t.KeepsPast()
	if finished.Empty {
		t.markIncomplete()
	}
	if !finished.Routine {
		j.Notify(notice.Notice{Kind: notice.BackfillFinished, Table: t.Name, Rows: rows, Detail: finished.Reason})
	}
	if !finished.Again.IsZero() {
		t.Recopy(finished.Again, s, j)
	}
}

// rebase makes the scope that of a table which was swapped in after the record had moved on.
func (t *Table) rebase(done Attempt) {
	if t.Gone {
		t.Copy = nil
	}
	switch {
	case done.Hashing == nil || t.Scope == nil && t.Copy != nil:
		t.Scope = nil
	case t.Scope == nil:
		t.Scope = &Scope{Everything: true, Hashing: *done.Hashing}
	default:
		t.owe(func(s *Scope) { s.Everything, s.Hashing = true, *done.Hashing })
	}
}

// Stale says that the live table misses changes from the present place on.
func (t *Table) Stale(why reason.Reason, s Surroundings, j *Journal) {
	if t.Mirrored() {
		t.standStill(s.Place)
		t.demand(why, false)
		t.holdIfForbidden(s, j)
	}
}

// Lost says that the spool no longer holds what the live table needs.
func (t *Table) Lost(why reason.Reason, s Surroundings, j *Journal) {
	s.Place = 0
	t.owe(everything)
	t.Stale(why, s, j)
	if t.Live != nil && !t.Rules.Replace {
		t.standStill(0)
		t.Discarding = true
	}
}

// Missing says that the destination table is not there any more.
func (t *Table) Missing(s Surroundings, j *Journal) {
	if t.orphanHistory(); t.History == nil { // or else the history has those columns still
		t.Retired = nil
	}
	t.Live, t.Written, t.Refusal, t.StaleAt, t.Repairs, t.Scope = nil, nil, nil, nil, nil, nil
	if t.Followed() {
		t.demand(reason.DestinationMissing, false)
		t.holdIfForbidden(s, j)
	}
}

// Overflowed says that the spool passed its limit and was emptied.
func (t *Table) Overflowed(s Surroundings, j *Journal) {
	if t.Attempt() != nil {
		t.Copy.Overflows++
	}
	t.Lost(reason.SpoolFull, s, j)
	if t.Copy != nil && t.Copy.Overflows >= 2 {
		t.Copy.Overflows = 0
		t.Obstruct(reason.SpoolFullTwice, s, j)
	}
}

// Recopy demands a copy without stopping the live table or a running attempt. It is for causes that may recur so
// often that an attempt would never finish.
func (t *Table) Recopy(why reason.Reason, s Surroundings, j *Journal) {
	switch {
	case !t.Mirrored():
	case t.Attempt() != nil && !t.Attempt().Plan.Partial():
		t.Copy.Again = why
	default:
		t.demand(why, false)
		t.Copy.Suspected = true
		t.holdIfForbidden(s, j)
	}
}

// Refresh demands the next copy of a table that is replaced whole, unless one is due already.
func (t *Table) Refresh() {
	if t.Copy == nil {
		t.Copy = &Copy{Reason: reason.ReplacedWhole, Asked: true, Routine: true}
	}
}

// HoldCopy makes the demanded copy wait for a person.
func (t *Table) HoldCopy(why reason.Reason, j *Journal) {
	if t.Copy == nil || t.CopyWaits() {
		return
	}
	t.Unpin() // the wait may be long
	reading := t.Reading()
	changes := []Change{{Change: schema.Change{Kind: BackfillNeeded}, Note: why, CopyReason: t.Copy.Reason,
		Reads: reading.Reads, ReadColumns: reading.Columns}}
	t.record(changes, ChangeSet{Before: t.Source.Columns, Proven: true}, j)
	t.Open, j.Changes = append(t.Open, changes[0]), append(j.Changes, changes[0])
	outcome := notice.Waiting
	if t.StaleAt != nil || t.Copy.Suspected {
		outcome = notice.Halted
	}
	t.announce(changes, outcome, reason.CopyHeld(why, t.Copy.Reason), j)
}

// demand asks for a copy that reads everything, and writes what differs.
func (t *Table) demand(why reason.Reason, asked bool) {
	t.owe(everything)
	t.want(why, asked)
}

// demandAfresh asks for a copy that rewrites every row.
func (t *Table) demandAfresh(why reason.Reason, asked bool) {
	t.owe(afresh)
	t.want(why, asked)
}

// want asks for a copy of no more than the scope and the shapes call for.
func (t *Table) want(why reason.Reason, asked bool) {
	t.owe(func(*Scope) {})
	if t.Copy == nil || t.Copy.Routine {
		t.Copy = &Copy{Reason: why}
	}
	c := t.Copy
	c.Asked, c.Attempt, c.Empty, c.Tentative, c.Probed = c.Asked || asked, nil, false, false, false
}

// holdIfForbidden holds an unasked copy where the configuration forbids it.
func (t *Table) holdIfForbidden(s Surroundings, j *Journal) {
	if t.Copy != nil && !t.Copy.Asked && !t.Copy.Tentative && t.settings(s).Schema.Backfill == schema.BackfillNever {
		t.HoldCopy(reason.BackfillNever, j)
	}
}

// answerCopy lets a waiting copy start, or gives it up and notes what stays incomplete.
func (t *Table) answerCopy(start bool, j *Journal) {
	t.Open = slices.DeleteFunc(t.Open, func(c Change) bool { return c.Kind == BackfillNeeded && (!start || c.Status == Applied) })
	for _, c := range t.Open {
		if promisesCopy := c.Status == Applied && !c.CopyReason.IsZero(); promisesCopy && !start {
			c.CopyReason, c.Note = reason.Reason{}, reason.BackfillGivenUp
			t.update(c, j)
		}
	}
	switch {
	case t.Copy == nil:
	case start:
		t.Copy.Asked = true
	case t.StaleAt != nil || t.Copy.Mends():
		t.Lapses++
		t.markIncomplete()
		t.missWaitingColumns()
		t.Published = false // it may be another table by now, which no copy will have the source log
		t.Copy, t.Scope, t.StaleAt, t.Discarding = nil, nil, nil, false
	default:
		for _, c := range t.Accepted.Columns {
			if _, live := t.Live.Column(c.ID); !live && t.Carries(c.ID) {
				t.Incomplete = with(t.Incomplete, c.ID)
			}
		}
		t.Incomplete, t.Copy, t.Scope = with(t.Incomplete, t.Copy.Fills...), nil, nil
	}
}

func (t *Table) copyIsOptional() bool { return t.Live != nil && (t.Copy == nil || !t.Copy.Required) }

func (t *Table) markIncomplete() {
	for _, c := range t.Accepted.Columns {
		if t.Carries(c.ID) {
			t.Incomplete = with(t.Incomplete, c.ID)
		}
	}
}

// Proof says that a comparison found incomplete columns equal to the source.
type Proof struct {
	Lapses  int               `json:"lapses"` // when the comparison began
	Columns []schema.ColumnID `json:"columns"`
}

// Prove takes the columns as whole again, unless changes have been missed since.
func (t *Table) Prove(proof Proof) {
	if proof.Lapses == t.Lapses {
		t.Incomplete = slices.DeleteFunc(t.Incomplete, func(id schema.ColumnID) bool { return slices.Contains(proof.Columns, id) })
		t.Lapses = 0
	}
}

// AbandonAttempt has the copy start afresh.
func (t *Table) AbandonAttempt() {
	if t.Copy != nil {
		t.Copy.Attempt = nil
	}
}

// standStill stops the live table at a place from which it misses rows.
func (t *Table) standStill(place uint64) {
	t.owe(everything)
	t.stopAt(place)
}

// stopAt stops the live table at a place from which only the spool has its rows.
func (t *Table) stopAt(place uint64) {
	if t.Live == nil {
		return
	}
	t.owe(func(*Scope) {})
	t.StaleAt = earliest(t.StaleAt, place)
	if attempt := t.Attempt(); attempt != nil && attempt.Plan.Partial() && place < attempt.From {
		t.AbandonAttempt()
	}
}

// Gap says that a part of the log is gone for good, and that places start afresh.
func (t *Table) Gap(halt bool, s Surroundings, j *Journal) {
	if t.HaltedAt != nil {
		t.HaltedAt = new(uint64)
	}
	t.Repairs = nil
	t.Lost(reason.LogGone, s, j)
	if halt && t.Mirrored() {
		t.HoldCopy(reason.HaltOnGap, j)
	}
}
