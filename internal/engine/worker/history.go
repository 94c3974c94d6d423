package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/task"
	"github.com/tailwater-cdc/tailwater/internal/engine/convert"
	"github.com/tailwater-cdc/tailwater/internal/engine/keep"
	"github.com/tailwater-cdc/tailwater/internal/engine/ledger"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/sink"
)

// This file puts the steps of package keep before a flush's writers.

var errCannotKeep = errors.New("this destination cannot keep the past; remove deletes, archive and history from the table's rules")

func (w *Worker) keepTarget(c *commit, record *follow.Table) (keep.Target, error) {
	writer, able := c.writer.(keep.Writer)
	if !able {
		return keep.Target{}, errCannotKeep
	}
	return keep.Target{Writer: writer, Shape: c.shape, Rules: record.Rules.Keep, Memory: w.team.Window, Scratch: c.spool.Scratch()}, nil
}

// keepRows has a commit to the live table mark rows, if its shape has the columns for that.
func (w *Worker) keepRows(c *commit, record *follow.Table, undated time.Time) (*keep.Marks, error) {
	if len(follow.Marks(c.shape)) == 0 {
		return nil, nil
	}
	target, err := w.keepTarget(c, record)
	if err != nil {
		return nil, err
	}
	marks := keep.NewMarks(target)
	marks.FromLog = record.KeepsLoggedRows()
	c.keeper, c.undated = marks, undated.UnixMicro()
	return marks, nil
}

// defaultsOf lists the constants of the columns that were added from a place on.
func defaultsOf(steps []follow.Step, shape sink.Shape, from uint64) (constants []cdc.Vector) {
	for _, step := range convert.Compose(steps) {
		column, present := shape.Column(step.Column)
		if !step.Added || step.Fill == nil || !present || step.Place < from {
			continue
		}
		v, _ := step.Fill.Vector(step.Column)
		row, err := convert.ToShape(cdc.Batch{Ops: []cdc.Op{cdc.Upsert}, Vectors: []cdc.Vector{v}}, sink.Shape{Columns: []sink.Column{column}})
		if err == nil {
			constants = append(constants, row.Vectors[0])
		}
	}
	return constants
}

// historyCommit is one open commit to the history.
type historyCommit struct {
	*commit
	versions *keep.Versions
	clock    *keep.Clock
	stamp    ledger.Stamp
}

// openHistory starts a commit that ends at the Seq, for the history of a table with this shape. The caller aborts its writer.
func (w *Worker) openHistory(t *ledger.Table, p ledger.Pipeline, table sink.Shape, writer sink.Writer, seq uint64) (*historyCommit, error) {
	h := &historyCommit{commit: &commit{spool: t.Spool, shape: table, overrides: t.Record.Rules.Types, writer: writer, undated: p.SourceTime().UnixMicro()},
		clock: &keep.Clock{Epoch: p.Epoch, Last: t.History.Stamp.Last}, stamp: t.NextHistoryStamp(p, seq)}
	target, err := w.keepTarget(h.commit, t.Record)
	target.Shape = follow.HistoryShape(table)
	h.versions = keep.NewVersions(target, h.clock)
	h.keeper = h.versions
	return h, err
}

// commitHistory commits, and reports that. Stands says whether what was written still may be committed.
func (w *Worker) commitHistory(ctx context.Context, h *historyCommit, aligned *ledger.Aligned, stands func() bool) error {
	if err := h.settle(ctx); err != nil {
		return err
	}
	if !stands() {
		return errOvertaken
	}
	if err := w.team.State.Confirm(ctx); err != nil {
		return err
	}
	h.stamp.Last = h.clock.Last
	report, err := h.writer.Commit(ctx, h.stamp.String())
	if err != nil {
		return err
	}
	return w.report(ledger.HistoryCommitted{Stamp: h.stamp, Rows: h.rows, Report: report, Aligned: aligned})
}

// writeHistory is the history's part of a flush. It leaves the commit itself running in the task.
func (w *Worker) writeHistory(ctx context.Context, plan flushPlan, committing *task.Task) error {
	t, r := plan.table, plan.table.Record
	if r.History == nil || !t.History.Exists() {
		return nil
	}
	if t.OwesAlignment() || r.History.Reshaping != nil { // that came since the flush began
		return errOvertaken
	}
	from, to := t.History.Applied, t.History.Applied
	if r.HistoryNeedsSpool() {
		to = max(from, r.HistoryLimit(plan.to))
	}
	repairs := plan.repair != nil && r.HistoryNeedsSpool() && to >= plan.to
	if !t.HistoryHolds(plan.to) && !plan.reshapes && !repairs {
		return nil
	}
	writer, err := w.history().Begin(ctx, follow.HistoryShape(*plan.shape))
	if err != nil {
		return ofHistory(err)
	}
	h, err := w.openHistory(t, plan.pipeline, *plan.shape, writer, to)
	if err == nil && repairs {
		if err = h.replay(ctx, from, plan.repair.readAfter, plan.vouchFor); err == nil {
			from, err = max(from, plan.repair.readAfter), plan.repair.writeVersions(ctx, h.commit, to)
		}
	}
	if err == nil {
		err = h.replay(ctx, from, to, plan.vouchFor)
	}
	if err == nil {
		err = h.settle(ctx)
	}
	if err != nil {
		writer.Abort()
		return ofHistory(err)
	}
	committing.Start(func() error {
		defer writer.Abort()
		return ofHistory(w.commitHistory(ctx, h, nil, func() bool { return !w.spoolGivenUp(plan) }))
	})
	return nil
}

func ofHistory(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("its history: %w", err)
}
