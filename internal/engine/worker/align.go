package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/engine/convert"
	"github.com/tailwater-cdc/tailwater/internal/engine/keep"
	"github.com/tailwater-cdc/tailwater/internal/engine/ledger"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/internal/store/spool"
	"github.com/tailwater-cdc/tailwater/internal/store/state"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

// This file brings a history to where a swap has taken the live table, which stands still meanwhile.

// settlePast does what the history and the kept rows are owed before the table takes further rows.
func (w *Worker) settlePast(ctx context.Context) error {
	for {
		t, p, err := w.sealed(ctx)
		if err != nil || !t.OwesPast() {
			return err
		}
		switch r := t.Record; {
		case t.AwaitsLog(p.Head.Seq):
			return errOvertaken
		case r.History != nil && r.History.Reshaping != nil:
			err = ofHistory(w.reshapeHistory(ctx, t, p))
		case t.OwesAlignment():
			err = ofHistory(w.alignHistory(ctx, t, p))
		case t.Holds(p.Head.Seq): // the past is set aside with its last rows
			return nil
		default:
			err = w.setAside(ctx, t, p)
		}
		if err != nil {
			return err
		}
	}
}

// reshapeHistory gives the history the columns that the last swap gave the live table.
func (w *Worker) reshapeHistory(ctx context.Context, t *ledger.Table, p ledger.Pipeline) error {
	r, reshaping := t.Record, t.Record.History.Reshaping
	shape := follow.HistoryShape(*r.Written)
	var writer sink.Writer
	var err error
	switch inPlace := reshaping.InPlace(*r.Written, w.team.Sink.CanAlter); {
	case !t.History.Exists():
		return w.report(ledger.HistoryAbsent{})
	case reshaping.Restart:
		return w.createHistory(ctx, t, p)
	case inPlace && t.OwesAlignment(): // so that new columns show together with their values
		return w.alignHistory(ctx, t, p)
	case inPlace:
		writer, err = w.history().Begin(ctx, shape)
	default:
		plan := everyRow(follow.ValidFrom)
		for _, step := range convert.Compose(reshaping.Labels) {
			if c, _ := shape.Column(step.Column); c.Type == (schema.Type{Kind: schema.String}) {
				plan.Derived = append(plan.Derived, sink.Derivation{Column: step.Column, Labels: step.Labels})
			}
		}
		plan.Derived, plan.Cleared = w.conversions(plan.Derived, reshaping.Carry), reshaping.Carry.Cleared
		writer, err = rewrite(ctx, w.history(), reshaping.ID, shape, plan)
	}
	if err != nil {
		return err
	}
	defer writer.Abort()
	h, err := w.openHistory(t, p, *t.Record.Written, writer, t.History.Applied)
	if err != nil {
		return err
	}
	h.stamp.Copy = reshaping.ID
	return w.commitHistory(ctx, h, nil, func() bool { return true })
}

// everyRow is the plan that keeps all rows of a table, even if others have written to it. The column is never NULL.
func everyRow(column schema.ColumnID) sink.Plan {
	return sink.Plan{Whole: true, Complete: true, Keeping: &sink.Keeping{Marks: []schema.ColumnID{column}}}
}

// rewrite builds a table from rows that the destination has, and returns the writer that swaps it in.
func rewrite(ctx context.Context, table sink.Table, id string, shape sink.Shape, plan sink.Plan) (sink.Writer, error) {
	rebuilder, able := table.(sink.Rebuilder)
	if !able {
		return nil, errCannotKeep
	}
	rebuild, err := rebuilder.Rebuild(ctx, id, shape, plan)
	if err != nil {
		return nil, err
	}
	var writer sink.Writer
	if err = rebuild.Build(ctx, nil); err == nil {
		writer, err = rebuild.Begin(ctx, nil)
	}
	if errors.Is(err, sink.ErrShadowLost) || errors.Is(err, sink.ErrNoBase) {
		err = errors.Join(err, rebuild.Discard(ctx))
	}
	return writer, err
}

// alignment is what aligning the history with the live table, as it stands, comes to.
func alignment(t *ledger.Table, p ledger.Pipeline) (sink.Alignment, *ledger.Aligned) {
	owed, at := t.Record.History.Aligning, p.SourceTime()
	if t.Stamp.At != 0 {
		at = time.UnixMicro(t.Stamp.At)
	}
	a := sink.Alignment{Table: t.Record.Destination(), Shape: *t.Record.Written, At: at}
	if owed != nil && t.History.Exists() {
		a.Fills = slices.DeleteFunc(slices.Clone(owed.Fills), func(f sink.Fill) bool { c, held := a.Shape.Column(f.Column); return !held || c.Dropped })
		if !owed.At.IsZero() {
			a.At = owed.At
		}
	}
	// Rows from before the history was turned on have no times, and a table that has stopped does not say how far it came.
	if t.Record.History.ExactSince.IsZero() && (t.Spool.Holds(t.Applied, spool.None) || t.Record.StaleAt != nil) && p.SourceTime().After(at) {
		at = p.SourceTime()
	}
	return a, &ledger.Aligned{Owed: owed, Whole: owed != nil && owed.Replay && t.History.Exists(), At: at}
}

// stillOwed returns a test of whether the alignment that began with this snapshot is still wanted.
func (w *Worker) stillOwed(then *ledger.Table) func() bool {
	return func() bool {
		now, _, err := w.snapshot()
		return err == nil && (then.Record.LostItsPlace() || !now.Record.LostItsPlace())
	}
}

// createHistory begins the history with the live table's rows, in place of any that exists.
func (w *Worker) createHistory(ctx context.Context, t *ledger.Table, p ledger.Pipeline) error {
	shape := follow.HistoryShape(*t.Record.Written)
	shadow, err := w.history().Shadow(ctx, state.NewID(), shape)
	if err != nil {
		return err
	}
	writer, err := shadow.Begin(ctx, nil)
	if err != nil {
		return err
	}
	defer writer.Abort()
	h, err := w.openHistory(t, p, *t.Record.Written, writer, t.Applied)
	if err != nil {
		return err
	}
	if reshaping := t.Record.History.Reshaping; reshaping != nil {
		h.stamp.Copy = reshaping.ID
	}
	if _, inService := w.history().(sink.Aligner); inService || !t.Record.WritesHistory() || t.Record.LostItsPlace() {
		return w.commitHistory(ctx, h, nil, func() bool { return true }) // an alignment will fill it
	}
	a, aligned := alignment(t, p)
	aligned.Whole = false
	if err := w.alignByReading(ctx, h, a, true); err != nil {
		return err
	}
	return w.commitHistory(ctx, h, aligned, w.stillOwed(t))
}

// alignHistory replays what the history lacks of the spool, and then makes up for what the spool did not show.
func (w *Worker) alignHistory(ctx context.Context, t *ledger.Table, p ledger.Pipeline) error {
	if !t.History.Exists() {
		return w.createHistory(ctx, t, p)
	}
	owed, shape := t.Record.History.Aligning, follow.HistoryShape(*t.Record.Written)
	a, aligned := alignment(t, p)
	stamp := t.NextHistoryStamp(p, t.Applied)
	if reshaping := t.Record.History.Reshaping; reshaping != nil {
		stamp.Copy = reshaping.ID
	}
	replays := owed.Replay && t.Spool.Holds(t.History.Applied, t.Applied)
	aligner, inService := w.history().(sink.Aligner)
	if inService && !replays && !owed.Needless {
		a.Version = (&keep.Clock{Epoch: p.Epoch, Last: stamp.Last}).Next(t.Applied, false)
		stamp.Last = a.Version
		if err := w.team.State.Confirm(ctx); err != nil {
			return err
		}
		if report, err := aligner.Align(ctx, shape, a, stamp.String()); err == nil {
			return w.report(ledger.HistoryCommitted{Stamp: stamp, Report: report, Aligned: aligned})
		} else if !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	writer, err := w.history().Begin(ctx, shape)
	if err != nil {
		return err
	}
	defer writer.Abort()
	h, err := w.openHistory(t, p, *t.Record.Written, writer, t.Applied)
	if h.stamp = stamp; err == nil && replays {
		err = replayPastSwap(ctx, h, t)
	}
	if _, unfit := errors.AsType[*misfit](err); unfit || errors.Is(err, spool.ErrLost) || errors.Is(err, sink.ErrRowMissing) {
		return w.report(ledger.HistoryLost{})
	}
	if err != nil {
		return err
	}
	aligned.Whole = aligned.Whole && h.versions.Skipped == 0
	switch {
	case owed.Needless && aligned.Whole:
	case inService && replays && aligned.Whole:
		aligned = nil // the next round does it
	default:
		if err := w.alignByReading(ctx, h, a, false); err != nil {
			return err
		}
	}
	return w.commitHistory(ctx, h, aligned, w.stillOwed(t))
}

func (w *Worker) alignByReading(ctx context.Context, h *historyCommit, a sink.Alignment, empty bool) error {
	table, able := w.destination().(keep.Table)
	if !able {
		return errCannotKeep
	}
	a.Version = h.clock.Next(h.stamp.Seq, false)
	return h.versions.Align(ctx, a, table, empty)
}

// replayPastSwap gives the history the changes that the live table took in its old shape, or with the swap.
func replayPastSwap(ctx context.Context, h *historyCommit, t *ledger.Table) error {
	owed := t.Record.History.Aligning
	var labels []follow.Step
	for _, step := range owed.Steps {
		if step.Labels != nil {
			labels = append(labels, follow.Step{Column: step.Column, Place: step.Place, Labels: step.Labels})
		}
	}
	h.versions.Defaults = defaultsOf(owed.Steps, h.shape, t.History.Applied)
	var text []schema.ColumnID
	aside := map[schema.ColumnID]schema.ColumnID{}
	for _, fill := range owed.Fills {
		aside[fill.Column] = fill.Was
	}
	for _, c := range h.shape.Columns {
		if c.Type == (schema.Type{Kind: schema.String}) {
			text = append(text, c.ID)
		}
	}
	h.steps, h.versions.Lenient, h.versions.Aside = owed.Steps, true, aside
	err := h.replay(ctx, t.History.Applied, t.Applied, func(entry spool.Entry) (cdc.Batch, error) {
		return convert.Carry(convert.Derive(entry.Batch, entry.Runs[0].Place, labels), h.shape, text, aside), vouchFor(entry.Batch, h.shape, t.Record.Rules)
	})
	if err != nil {
		return err
	}
	return h.settle(ctx)
}

// setAside copies the table and its history to a name of their own.
func (w *Worker) setAside(ctx context.Context, t *ledger.Table, p ledger.Pipeline) error {
	name, shape := w.team.Ledger.BeforeName(t), *t.Record.Written
	stamp := (&ledger.Table{}).NextStamp(p, 0, t.Stamp.Copy)
	copyTable := func(from, to schema.Name, shape sink.Shape) error {
		table, plan := w.team.Sink.Table(to), sink.Plan{}
		if key := shape.Key(); len(key) > 0 { // a rule may have taken it while the source lacked the table
			plan = everyRow(key[0].ID)
		}
		if text, err := table.Stamp(ctx); err != nil || text != "" { // an earlier try has made it
			return err
		}
		plan.From = from
		writer, err := rewrite(ctx, table, state.NewID(), shape, plan)
		if err != nil {
			return err
		}
		defer writer.Abort()
		if err := w.team.State.Confirm(ctx); err != nil {
			return err
		}
		_, err = writer.Commit(ctx, stamp.String())
		return err
	}
	err := copyTable(w.at, name, shape)
	if err == nil && t.History.Exists() {
		err = copyTable(follow.HistoryName(w.at), follow.HistoryName(name), follow.HistoryShape(shape))
	}
	if err != nil {
		return errors.New("move its past to " + name.String() + ": " + err.Error()) // no error of the table itself
	}
	return w.report(ledger.SetAside(name))
}
