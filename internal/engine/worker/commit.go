package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/engine/convert"
	"github.com/tailwater-cdc/tailwater/internal/engine/keep"
	"github.com/tailwater-cdc/tailwater/internal/engine/ledger"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/internal/model/reason"
	"github.com/tailwater-cdc/tailwater/internal/store/spool"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

// misfit is a transaction with a row that a shape cannot hold.
type misfit struct {
	place  uint64
	reason reason.Reason
}

func (m *misfit) Error() string { return m.reason.String() }
func (m *misfit) Unwrap() error { return m.reason.Err() }

// keeper is a step that keeps the past.
type keeper interface {
	Write(context.Context, keep.Change) error
	Foreseeing(ctx context.Context, lead keep.Lead, replay func() error) error
	Flush(context.Context) error
}

// commit is one open commit at the destination. Every row that a flush or a swap writes goes through it.
type commit struct {
	spool     *spool.Spool
	shape     sink.Shape
	overrides map[schema.ColumnID]schema.Type
	writer    sink.Writer
	tally     cdc.Tally
	rows      int64

	keeper  keeper        // nil if rows go straight to the writer
	undated int64         // the time for rows that have none of their own
	steps   []follow.Step // that came while the spool's rows were logged
}

// write converts a change and writes it.
func (c *commit) write(ctx context.Context, change keep.Change) error {
	batch, err := convert.Faithfully(change.Batch, c.shape, c.overrides)
	if unfit, ok := errors.AsType[*convert.Misfit](err); ok {
		return &misfit{change.PlaceOf(unfit.Row), unfit.Reason}
	}
	if err != nil {
		return err
	}
	c.tally.Add(batch)
	if err := c.checkKeys(change.PlaceOf(0)); err != nil {
		return err
	}
	c.rows += int64(batch.Len())
	if c.keeper == nil {
		return c.writer.Write(ctx, batch)
	}
	change.Batch, change.Runs = batch, slices.Clone(change.Runs)
	for i := range change.Runs {
		change.Runs[i].At = cmp.Or(change.Runs[i].At, c.undated)
	}
	return c.keeper.Write(ctx, change)
}

// unborn lists the new columns that came after an entry.
func (c *commit) unborn(entry spool.Entry) (ids []schema.ColumnID) {
	for _, step := range c.steps {
		if _, has := entry.Batch.Vector(step.Column); step.Added && !has && entry.Runs[0].Place <= step.Place {
			ids = append(ids, step.Column)
		}
	}
	return ids
}

// checkKeys fails if substitutions have made two keys equal.
func (c *commit) checkKeys(place uint64) error {
	if id, collides := c.tally.Collision(); collides {
		column, _ := c.shape.Column(id)
		return &misfit{place, reason.KeysCollide(column.Name)}
	}
	return nil
}

// replay writes the spool from one Seq up to another. If adapt is not nil, it gives the batch to write for each entry.
func (c *commit) replay(ctx context.Context, from, to uint64, adapt func(spool.Entry) (cdc.Batch, error)) error {
	ahead := &lookout{spool: c.spool, shape: c.shape, from: from, to: to, latest: from}
	defer ahead.close()
	replay := func() error {
		for entry, err := range c.spool.Read(from, to) {
			if err != nil {
				return err
			}
			ahead.follow(entry)
			change := keep.Change{Entry: entry, Unborn: c.unborn(entry)}
			if adapt != nil {
				if change.Batch, err = adapt(entry); err != nil {
					return err
				}
			}
			if err := c.write(ctx, change); err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	if c.keeper == nil {
		return replay()
	}
	return c.keeper.Foreseeing(ctx, ahead.lead, replay)
}

// settle gives the writer what the keeper has gathered. It comes before finish.
func (c *commit) settle(ctx context.Context) error {
	if c.keeper == nil {
		return nil
	}
	return c.keeper.Flush(ctx)
}

// finish commits under the stamp, once ready has returned nil.
func (c *commit) finish(ctx context.Context, stamp ledger.Stamp, ready func() error) (_ ledger.Commit, err error) {
	var report sink.Report
	stamp.Tally = c.tally
	if follower, able := c.writer.(sink.Follower); able {
		report, err = follower.CommitAfter(ctx, stamp.String(), ready)
	} else if err = ready(); err == nil {
		report, err = c.writer.Commit(ctx, stamp.String())
	}
	return ledger.Commit{Stamp: stamp, Rows: c.rows, Report: report}, err
}
