package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/task"
	"github.com/tailwater-cdc/tailwater/internal/engine/ledger"
	"github.com/tailwater-cdc/tailwater/internal/engine/schedule"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/internal/model/reason"
	"github.com/tailwater-cdc/tailwater/internal/store/spool"
	"github.com/tailwater-cdc/tailwater/sink"
)

// flushPlan is one commit to the live table.
type flushPlan struct {
	table    *ledger.Table
	pipeline ledger.Pipeline
	shape    *sink.Shape
	reshapes bool
	to       uint64         // it takes the rows from the table's position up to this Seq
	point    schedule.Point // the same, unless the table has stopped before it
	repair   *repair
}

// bypasses reports whether the rows go in the written shape, because the destination refuses the live one.
func (p flushPlan) bypasses() bool { return p.shape != p.table.Record.Live }

// vouchFor stops rows whose `where` column the log left out. Only their previous rows could show that they match, and
// the destination looks for those only if it has that column.
func vouchFor(batch cdc.Batch, shape sink.Shape, rules follow.Rules) error {
	for _, v := range batch.Vectors {
		if _, held := shape.Column(v.ID); !held && len(v.Unchanged) > 0 && rules.Tests(v.ID) {
			return sink.ErrRowMissing
		}
	}
	return nil
}

func (p flushPlan) vouchFor(entry spool.Entry) (cdc.Batch, error) {
	return entry.Batch, vouchFor(entry.Batch, *p.shape, p.table.Record.Rules)
}

// flush brings the live table up to the job's point, or as far as it may go.
func (w *Worker) flush(ctx context.Context, job schedule.Job) (result schedule.Result) {
	if err := w.settlePast(ctx); err != nil {
		return schedule.Result{Err: w.failed(err)}
	}
	plan, err := w.planFlush(ctx, job)
	if err != nil {
		return schedule.Result{Err: w.failed(err)}
	}
	// The history goes first. After a crash between the two commits it passes over what it has, while the other way
	// round the live table's position would have let go of its rows.
	// The live table's commit is prepared while the history commits.
	var flushed ledger.Flushed
	var committing task.Task
	if err = w.writeHistory(ctx, plan, &committing); err == nil {
		flushed, err = w.writeLive(ctx, plan, &committing)
		err = cmp.Or(committing.Wait(), err)
	}
	if err != nil {
		return w.recoverFlush(plan, w.failed(err))
	}
	return schedule.Result{Err: w.report(flushed), MoreRepairs: plan.repair != nil && plan.repair.partial}
}

func (w *Worker) planFlush(ctx context.Context, job schedule.Job) (plan flushPlan, err error) {
	if job.Kind == schedule.Repair {
		if plan.repair, err = w.readRepair(ctx, job.To); err != nil {
			return plan, err
		}
	}
	if plan.table, plan.pipeline, err = w.sealed(ctx); err != nil {
		return plan, err
	}
	t, r := plan.table, plan.table.Record
	if !r.Writable() {
		return plan, errOvertaken
	}
	plan.point = plan.reach(job)
	plan.shape, plan.reshapes, plan.to = r.Live, t.NeedsReshape, r.Limit(plan.point.Seq)
	if r.Refusal != nil {
		plan.reshapes = r.Copy == nil && job.RetryShape
		if !plan.reshapes {
			plan.shape = r.Written
		}
	}
	// Rows that were read under another shape may lack a column that has just been accepted.
	if plan.repair != nil && (!r.MayRepair() || plan.repair.live != r.Live) {
		plan.repair = nil
	}
	if plan.repair != nil {
		moved, err := plan.repair.overtakenByMove(t.Spool, plan.to)
		if err != nil && !errors.Is(err, spool.ErrLost) { // the flush will meet a loss too
			return plan, err
		}
		if moved {
			plan.repair = nil
		}
	}
	if !t.Holds(plan.to) && !plan.reshapes && plan.repair == nil {
		return plan, errOvertaken
	}
	if plan.bypasses() && !r.Refusal.RowsPassed {
		if err := w.report(ledger.Bypassing{}); err != nil {
			return plan, err
		}
	}
	return plan, w.team.Tracer.Before(ctx, w.name)
}

func (w *Worker) writeLive(ctx context.Context, plan flushPlan, committing *task.Task) (flushed ledger.Flushed, err error) {
	t := plan.table
	if !t.LiveHolds(plan.to) && !plan.reshapes && plan.repair == nil {
		return flushed, errOvertaken
	}
	writer, err := w.destination().Begin(ctx, *plan.shape)
	if err != nil {
		return flushed, err
	}
	defer writer.Abort()
	c := &commit{spool: t.Spool, shape: *plan.shape, overrides: t.Record.Rules.Types, writer: writer}
	c.tally.Merge(t.Stamp.Tally)
	marks, err := w.keepRows(c, t.Record, plan.pipeline.SourceTime())
	if err != nil {
		return flushed, err
	}
	if marks != nil { // a swap reads such rows again instead
		marks.Filtered = len(t.Record.Rules.Where) > 0
	}
	from := t.Applied
	if repair := plan.repair; repair != nil {
		from, flushed.Repaired, flushed.ReadAfter = max(from, repair.readAfter), repair.parts, repair.readAfter
		if err := c.replay(ctx, t.Applied, from, plan.vouchFor); err != nil {
			return flushed, err
		}
		if err := repair.write(ctx, c); err != nil {
			return flushed, err
		}
	}
	if err := c.replay(ctx, from, plan.to, plan.vouchFor); err != nil {
		return flushed, err
	}
	if err := c.settle(ctx); err != nil {
		return flushed, err
	}
	stamp := t.NextStamp(plan.pipeline, max(t.Applied, plan.to), t.Stamp.Copy)
	if plan.to == plan.point.Seq && t.Record.StaleAt == nil && !plan.point.At.IsZero() {
		stamp.At = max(stamp.At, plan.point.At.UnixMicro())
	}
	flushed.Commit, err = c.finish(ctx, stamp, func() error {
		if err := committing.Wait(); err != nil {
			return err
		}
		if w.spoolGivenUp(plan) {
			return errOvertaken
		}
		return w.team.State.Confirm(ctx)
	})
	if takesEveryRow := t.Record.Mirrored() && t.Record.Phase() == follow.Flowing; takesEveryRow {
		flushed.ReachedAt = plan.point.At
	}
	if plan.reshapes {
		flushed.Reshaped = plan.shape
	}
	return flushed, err
}

// spoolGivenUp reports whether the rows of the plan may have been taken out of the spool while they were being read.
func (w *Worker) spoolGivenUp(plan flushPlan) bool {
	now, _, err := w.snapshot()
	return err != nil || now.Record.Limit(plan.to) < plan.to
}

// recoverFlush turns the failures that have a remedy into that remedy. Only an error that proves a loss leads to a copy.
func (w *Worker) recoverFlush(plan flushPlan, err error) schedule.Result {
	r := plan.table.Record
	if errors.Is(err, cdc.ErrTooLarge) { // it does not say in which transaction
		err = &misfit{plan.table.Applied, reason.Of(err)}
	}
	unfit, isMisfit := errors.AsType[*misfit](err)
	switch {
	case w.spoolGivenUp(plan) && errors.Is(err, spool.ErrLost):
		err = errOvertaken
	case isMisfit && plan.bypasses() && r.Copy == nil: // a copy brings the shape, and must not wait for this row
		err = fmt.Errorf("%s, and %s", unfit.reason, r.Refusal.Reason)
	case isMisfit:
		err = w.report(ledger.Misfit{Live: r.Live, Place: unfit.place, Reason: unfit.reason})
	case errors.Is(err, spool.ErrLost):
		err = w.report(ledger.Lost{Reason: reason.SpoolLost})
	case errors.Is(err, sink.ErrRowMissing):
		err = w.report(ledger.Lost{Reason: reason.RowMissing})
	case errors.Is(err, sink.ErrRefused) && plan.reshapes:
		return schedule.Result{Err: w.report(ledger.Refused{Reason: reason.Of(err)}), Refused: true}
	}
	return schedule.Result{Err: err}
}
