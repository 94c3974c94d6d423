// Package keep is the step between a table's changes and a sink's writer that keeps the past. Marks turns deletes into
// marked and archived rows, and Versions turns changes into the rows of a history. Both work from batches to batches, a
// window at a time, and ask the writer for the rows that keys had before, where the log does not give them.
package keep

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/internal/base/task"
	"github.com/tailwater-cdc/tailwater/internal/engine/convert"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/internal/store/spool"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

// Writer is an open commit that can read its own rows.
type Writer interface {
	sink.Recaller
	Write(ctx context.Context, batch cdc.Batch) error
}

// Target is the table that a step writes.
type Target struct {
	Writer Writer
	Shape  sink.Shape
	Rules  follow.Keep
	// Aside is as in a follow.Carry, while rows from before a change of type are replayed.
	Aside   map[schema.ColumnID]schema.ColumnID
	Memory  int64        // bytes for one window; as much again goes to the rows that it recalls
	Scratch *spool.Spool // for a list of all keys, and for rows that are recalled ahead
}

// Cause is how a change became known.
type Cause int

// The causes. Rows that were not logged were read as they are now, so they may not have changed at all.
const (
	Logged   Cause = iota
	Cascaded       // a foreign key's action, whose rows were read again
	Found          // by a comparison
)

// Change is a batch in the target's types. Each of its runs is one transaction, or a part of one, and has a time.
type Change struct {
	spool.Entry
	Cause Cause
	// Unborn lists the columns that came after these rows.
	Unborn []schema.ColumnID
}

// errNoRoom means that a window's previous rows are too large to hold together.
var errNoRoom = errors.New("the previous rows do not fit in memory")

// gatherer cuts changes into windows.
type gatherer struct {
	Target
	// process works a window out. Its batches must be taken before the next call.
	process func(context.Context, *window) (iter.Seq[cdc.Batch], error)
	// chosen picks the source's keys from those that the writer has.
	chosen func(cdc.Batch) cdc.Batch
	// needsPrevious tells the changes whose previous rows are recalled.
	needsPrevious func(p *part, row int) bool

	waiting queue
	maxRows int // set once previous rows have turned out large

	lead     Lead
	foreseen *foresight
	overlaps bool
	writing  task.Task // of a window, which has the writer to itself
}

// add takes a change. Number gives each transaction a number that no other has.
func (g *gatherer) add(ctx context.Context, c Change, number func(spool.Run) int64) error {
	if c.Batch.Truncate {
		if err := g.truncate(ctx, c, number); err != nil {
			return err
		}
	}
	if c.Batch.Len() == 0 {
		return nil
	}
	p := partOf(c.Batch)
	p.batch.Truncate, p.cause, p.unborn = false, c.Cause, c.Unborn
	for i, run := range c.Runs {
		end, transaction := len(p.rows), number(run)
		if i+1 < len(c.Runs) {
			end = c.Runs[i+1].Start
		}
		for row := run.Start; row < end; row++ {
			how := &p.rows[row]
			how.transaction, how.at, how.rekeyed = transaction, run.At, how.rekeyed || c.Batch.Ops[row] == cdc.Move
		}
	}
	for _, row := range c.Evicted {
		p.rows[row].evicted = true
	}
	for g.waiting.push(p, c.Runs); g.waiting.weight >= g.Memory && g.waiting.rows > 0; {
		if err := g.writeWindow(ctx, true); err != nil {
			return err
		}
	}
	return nil
}

// Flush writes what has been gathered. It comes before the writer's commit.
func (g *gatherer) Flush(ctx context.Context) error {
	for g.waiting.rows > 0 {
		if err := g.writeWindow(ctx, false); err != nil {
			return err
		}
	}
	return nil
}

// writeWindow writes the next window, or finds that it must be smaller. Open is as for queue.cut.
func (g *gatherer) writeWindow(ctx context.Context, open bool) error {
	before, count := g.waiting, g.waiting.rows
	if g.maxRows > 0 {
		count = min(count, g.maxRows)
	}
	parts, rest := before.cut(count, open)
	w := newWindow(g.Target, parts, g.needsPrevious)
	g.waiting = rest
	batches, err := g.process(ctx, w)
	if errors.Is(err, errNoRoom) {
		g.waiting, g.maxRows = before, max(1, min(w.length/2, 2*w.recalledRows))
		g.forget()
		return nil
	}
	if err == nil {
		err = g.write(ctx, w, batches)
	}
	if w.recalledSize < g.Memory/4 {
		g.maxRows = min(2*g.maxRows, 1<<30)
	}
	return err
}

func (g *gatherer) write(ctx context.Context, w *window, batches iter.Seq[cdc.Batch]) error {
	g.pass(w)
	overlaps := g.overlaps && g.maxRows == 0 && w.size() <= 3*g.Memory // large rows are held one window at a time
	if overlaps {
		batches = slices.Values(slices.Collect(batches)) // while the window before is being written
	}
	if err := g.writing.Wait(); err != nil {
		return err
	}
	write := func() error {
		for batch := range batches {
			if err := g.Writer.Write(ctx, batch); err != nil {
				return err
			}
		}
		return nil
	}
	if !overlaps {
		return write()
	}
	g.writing.Start(write)
	return nil
}

// recalled asks the writer for the rows of the source's keys, which in a history are those in slot 0.
func (g *gatherer) recalled(ctx context.Context, keys cdc.Batch) iter.Seq2[cdc.Batch, error] {
	if err := g.writing.Wait(); err != nil {
		return func(yield func(cdc.Batch, error) bool) { yield(cdc.Batch{}, err) }
	}
	if slot, isHistory := g.Shape.Column(follow.Slot); isHistory {
		zeros := rows.Int64s(arrow.PrimitiveTypes.Int64, make([]int64, keys.Len()))
		keys.Vectors = append(slices.Clip(keys.Vectors), cdc.Vector{ID: slot.ID, Type: slot.Type, Values: zeros})
	}
	return g.Writer.Recall(ctx, keys)
}

// truncate first deletes the rows of its own transaction, while the window that knows how that found their keys is open.
func (g *gatherer) truncate(ctx context.Context, c Change, number func(spool.Run) int64) error {
	remove := func(keys cdc.Batch) error {
		c.Entry = spool.Entry{Batch: deletes(keys), Runs: c.Runs[:1]}
		return g.add(ctx, c, number)
	}
	for _, batch := range g.waiting.transaction(c.Runs[0].Place) {
		keys := convert.Without(batch, func(v cdc.Vector) bool { column, _ := g.Shape.Column(v.ID); return column.Key == 0 })
		if err := remove(keys); err != nil {
			return err
		}
	}
	return g.eachKey(ctx, remove)
}

// eachKey visits every key that the table has, and perhaps others. They go by way of the disk, since nothing can be
// written while they are listed.
func (g *gatherer) eachKey(ctx context.Context, visit func(cdc.Batch) error) error {
	if err := cmp.Or(g.Flush(ctx), g.writing.Wait()); err != nil {
		return err
	}
	defer g.Scratch.Reset()
	for keys, err := range g.Writer.Keys(ctx) {
		if err != nil {
			return err
		}
		if keys = g.chosen(keys); keys.Len() > 0 {
			g.Scratch.Append(spool.Entry{Batch: keys, Runs: []spool.Run{{}}})
		}
		if memory, _ := g.Scratch.Size(); memory > g.Memory/4 {
			if err := g.Scratch.Spill(); err != nil {
				return err
			}
		}
	}
	for keys, err := range readBack(g.Scratch) {
		if err == nil {
			err = visit(keys)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func deletes(keys cdc.Batch) cdc.Batch {
	return cdc.Batch{Ops: slices.Repeat([]cdc.Op{cdc.Delete}, keys.Len()), Vectors: keys.Vectors}
}

// archives reports whether a row that goes in these circumstances stays as archived.
func (w *window) archives(r row, how circumstances) bool {
	if w.own.archivedAt == noColumn || how.rekeyed || how.evicted {
		return false
	}
	column, archiving := w.columns[w.Rules.ArchiveBy]
	if !archiving {
		return false
	}
	if old, retyped := w.columns[w.Aside[w.Rules.ArchiveBy]]; retyped && w.isNull(r, column) {
		column = old
	}
	limit := how.at - w.Rules.ArchiveAfter.Microseconds()
	switch values, i := w.value(r, column); values := values.(type) {
	case *array.Date32:
		return values.IsValid(i) && int64(values.Value(i))*microsPerDay < limit
	case *array.Timestamp:
		return values.IsValid(i) && int64(values.Value(i)) < limit
	}
	return false
}
