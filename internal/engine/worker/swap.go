package worker

import (
	"context"
	"maps"
	"slices"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/engine/ledger"
	"github.com/tailwater-cdc/tailwater/internal/engine/schedule"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/schema"
)

// swap replays the spool over the chunks, and commits the result in place of the live table.
func (w *Worker) swap(ctx context.Context) schedule.Result {
	run := w.update(func(run *copyRun) { run.phase = Swapping })
	defer w.update(func(run *copyRun) { *run = copyRun{} })
	t, _, err := w.standing(ctx, run.attempt)
	if err != nil {
		return schedule.Result{Err: err}
	}
	swapped, err := w.writeSwap(ctx, t, run)
	if err != nil {
		return w.recoverCopy(ctx, t.Record, w.failed(err))
	}
	return schedule.Result{Err: w.report(swapped)}
}

// standing returns a sealed snapshot, if the attempt still stands.
func (w *Worker) standing(ctx context.Context, attempt *follow.Attempt) (*ledger.Table, ledger.Pipeline, error) {
	t, p, err := w.sealed(ctx)
	if err == nil && (attempt == nil || !t.Record.Runs(attempt)) {
		err = errOvertaken
	}
	return t, p, err
}

func (w *Worker) writeSwap(ctx context.Context, t *ledger.Table, run copyRun) (swapped ledger.Swapped, err error) {
	attempt := run.attempt
	c := &commit{spool: t.Spool, shape: attempt.Shape, overrides: t.Record.Rules.Types}
	if attempt.Plan.Partial() { // the values that are kept were counted when they came
		c.tally.Merge(t.Stamp.Tally)
		maps.DeleteFunc(c.tally.Substituted, func(id schema.ColumnID, _ int64) bool {
			_, kept := attempt.Shape.Column(id)
			return !kept || slices.Contains(attempt.Plan.Read, id)
		})
	}
	for _, chunk := range run.chunks {
		c.tally.Merge(chunk.Tally)
		c.rows += chunk.Rows
	}
	swapped.Attempt, swapped.Copied = attempt, c.rows
	if err := c.checkKeys(attempt.From); err != nil {
		return swapped, err
	}
	if c.writer, err = run.shadow.Begin(ctx, receiptsOf(run.chunks)); err != nil {
		return swapped, err
	}
	defer c.writer.Abort()
	reached := w.team.Ledger.Pipeline()
	var unsure []cdc.Key
	if !t.Record.Gone {
		if reached, unsure, err = w.catchUp(ctx, c, t.Record); err != nil {
			return swapped, err
		}
	}
	if err := c.settle(ctx); err != nil {
		return swapped, err
	}
	if err := w.team.Tracer.Before(ctx, w.name); err != nil { // the copy lacks the rows through which a cascade goes on
		return swapped, err
	}
	if attempt.Plan != nil { // a sink may take its base as late as this
		if err := w.awaitOrigin(ctx, attempt.Plan.From); err != nil {
			return swapped, err
		}
	}
	if err := w.report(ledger.Swapping{Attempt: attempt, Unsure: unsure}); err != nil {
		return swapped, err
	}
	if now, _, err := w.snapshot(); err != nil || now.Record.Swapping != attempt {
		return swapped, errOvertaken
	}
	// From here the swap is seen through: cutting it short would only leave its outcome to be found out.
	stamp := t.NextStamp(reached, reached.Head.Seq, attempt.ID)
	stamp.At = reached.SourceTime().UnixMicro()
	swapped.Commit, err = c.finish(w.team.Lasting, stamp, func() error { return nil })
	swapped.ReachedAt = reached.ReadThrough
	if t.Record.Rules.Replace { // no log was replayed over what was read
		swapped.ReachedAt = t.AttemptAt
	}
	return swapped, err
}
