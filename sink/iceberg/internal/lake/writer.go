package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"go.uber.org/zap"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/sink"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/catalog"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/datafile"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/index"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/layout"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/manifest"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/store"
)

// writer writes its rows to new files as they come, and notes where each key went. Only Commit works out which old
// rows that replaces, so it does not matter what was compacted meanwhile, and the index never holds uncommitted keys.
type writer struct {
	*work
	arranger
	shape  sink.Shape
	swap   *swap // nil for the live table
	rowsAt int64 // the time of its rows

	// replacement is the base of a swap or after a truncation, and nil while the base is the live table.
	replacement *base
	window      window
	output      *datafile.Output
	changes     *index.Changes
	ended       bool
}

func (t *lakeTable) Begin(ctx context.Context, shape sink.Shape) (sink.Writer, error) {
	if t.lake.options.ReadOnly {
		return nil, errReadOnly
	}
	var w *writer
	err := t.inTurn(ctx, func() error {
		if err := t.refresh(ctx); err != nil {
			return err
		}
		if err := t.checkOwn(t.head); err != nil {
			return err
		}
		if err := t.checkStamp(); err != nil {
			return err
		}
		if err := store.EnsureDataFolder(locationOf(t.head)); err != nil {
			return err
		}
		l, err := t.planner().Alter(shape)
		if err == nil {
			w, err = t.newWriter(locationOf(t.head), shape, l, t.nextTime(false))
		}
		return err
	})
	if err != nil {
		return nil, t.named(err)
	}
	return w, nil
}

func (t *lakeTable) newWriter(location string, shape sink.Shape, l *layout.Layout, rowsAt int64) (*writer, error) {
	if _, err := l.Partitioner(); err != nil {
		return nil, err
	}
	w := &writer{work: t.newWork(location, ownPrefix), arranger: newArranger(l), shape: shape, rowsAt: rowsAt, changes: t.lake.newChanges()}
	return w, w.startOutput()
}

func (w *writer) startOutput() (err error) {
	w.output, err = datafile.NewOutput(w.drafts, w.layout, w.table.lake.encoding, w.table.lake.scratch, w.dataPath)
	return err
}

// failed prepares an error for the caller, and sees to it that a damaged index is not used again.
func (w *writer) failed(err error) error {
	w.forgetIfDamaged(err)
	return w.table.named(err)
}

func (w *writer) forgetIfDamaged(err error) {
	if errors.Is(err, index.ErrDamaged) {
		_ = w.table.inTurn(context.Background(), func() error {
			w.table.lake.index.Forget(w.table.id)
			return nil
		})
	}
}

func (w *writer) Write(ctx context.Context, batch cdc.Batch) error {
	return w.failed(w.write(ctx, batch))
}

func (w *writer) write(ctx context.Context, batch cdc.Batch) error {
	if batch.Truncate {
		if err := w.truncate(ctx); err != nil {
			return err
		}
	}
	if batch.Len() == 0 {
		return ctx.Err()
	}
	piece, err := w.arrange(ctx, batch, w.rowsAt)
	if err != nil {
		return err
	}
	if len(w.layout.Key) == 0 {
		if slices.ContainsFunc(batch.Ops, func(op cdc.Op) bool { return op != cdc.Upsert }) {
			return errors.New("rows cannot be deleted from a table without a key")
		}
		_, err := w.output.Append(rows.Whole(piece))
		return err
	}
	key, err := keyColumns(w.layout, piece)
	if err != nil {
		return err
	}
	if w.window.add(w.arranger, batch, piece, key); w.window.memory() < w.table.lake.windowSize {
		return ctx.Err()
	}
	return w.flush(ctx)
}

func (w *writer) truncate(ctx context.Context) error {
	w.discardRows()
	w.drafts.Discard(ctx)
	if w.replacement = new(emptyBase()); w.swap != nil {
		w.swap.files, w.swap.deleted, w.swap.kept = nil, nil, nil
	}
	return w.startOutput()
}

func (w *writer) discardRows() {
	w.window = window{}
	w.output.Abort()
	w.changes.Discard()
	if w.replacement != nil && !w.replacement.borrowed {
		w.table.lake.index.Drop(w.replacement.space)
	}
}

// flush writes the window.
func (w *writer) flush(ctx context.Context) error {
	defer w.window.reset()
	last, origins := w.window.resolve()
	if len(origins) == 0 {
		return w.writeRows(last, nil, nil)
	}
	var whole []int32
	var heirs []heir
	for _, row := range last {
		from := origin(row) // the lowest of the row's origins tells where it needs values from
		for _, column := range origins {
			from = min(from, column[row])
		}
		switch {
		case w.window.ops[row] != cdc.Upsert:
			whole = append(whole, row)
		case from < nowhere:
			heirs = append(heirs, heir{row: row, key: w.window.keys.At(from.keyRow())})
		case from == nowhere && w.swap == nil:
			return sink.ErrRowMissing
		default:
			whole = append(whole, row)
		}
	}
	if len(heirs) > 0 { // first, since they inherit from the rows that the window replaces
		if err := w.writeHeirs(ctx, heirs, origins); err != nil {
			return err
		}
	}
	return w.writeRows(whole, origins, nil)
}

// writeRows writes the upserts among some rows of the window, and notes the new location of all their keys.
func (w *writer) writeRows(chosen []int32, origins map[int][]origin, fetched map[int]arrow.Array) (err error) {
	upserts := slices.DeleteFunc(slices.Clone(chosen), func(row int32) bool { return w.window.ops[row] != cdc.Upsert })
	var places []index.Location
	if len(upserts) > 0 {
		places, err = w.output.Append(w.window.take(upserts, origins, fetched))
	}
	for i := 0; i < len(chosen) && err == nil; i++ {
		var at index.Location
		if w.window.ops[chosen[i]] == cdc.Upsert {
			at, places = places[0], places[1:]
		}
		err = w.changes.Add(w.window.keys.At(chosen[i]), at)
	}
	return err
}

// checkHead fails unless this writer may commit to the table as it is. It needs the turn.
func (w *writer) checkHead(ctx context.Context) error {
	t := w.table
	if t.head == nil {
		if err := t.refresh(ctx); err != nil {
			return err
		}
	}
	err := t.checkOwn(t.head)
	if w.swap != nil {
		err = t.checkReplaceable()
	}
	if err != nil {
		return err
	}
	return t.checkStamp()
}

func (w *writer) base(ctx context.Context) (base, error) {
	if w.replacement != nil && w.replacement.borrowed {
		return *w.replacement, w.checkBorrowed()
	}
	if w.replacement != nil {
		return *w.replacement, nil
	}
	return w.table.indexed(ctx, w.layout)
}

func (w *writer) Commit(ctx context.Context, stamp string) (sink.Report, error) {
	return w.CommitAfter(ctx, stamp, func() error { return nil })
}

var errNotReady = errors.New("the commit was called off")

// CommitAfter implements sink.Follower.
func (w *writer) CommitAfter(ctx context.Context, stamp string, ready func() error) (report sink.Report, err error) {
	defer w.Abort()
	var objection error // kept apart, so that it passes for no failure of this table
	allowed := sync.OnceValue(func() bool { objection = ready(); return objection == nil })
	if w.ended {
		return report, errors.New("the writer has ended")
	}
	if err := w.flush(ctx); err != nil {
		return report, w.failed(err)
	}
	files, err := w.output.Close()
	if err == nil && w.table.lake.copiesOnWrite() { // it may read them again
		err = w.drafts.Publish(ctx)
	}
	if err == nil {
		w.drafts.PublishEarly(ctx) // while the rows that they replace are looked for
		try := func(a *attempt) (err error) {
			a.stamp = stamp
			report.Rows, err = w.try(ctx, a, files, allowed)
			return err
		}
		err = w.table.rewritingAlone(ctx, func() error { return w.commit(ctx, try) })
	}
	if w.swap != nil && err == nil {
		w.swap.committed(ctx)
	}
	return report, cmp.Or(objection, w.failed(err))
}

func (w *writer) try(ctx context.Context, a *attempt, files []iceberg.DataFile, allowed func() bool) (rowCount int64, err error) {
	t := w.table
	if err := w.prepare(ctx, a, files); err != nil {
		return 0, err
	}
	var update *index.Update
	var on base
	if len(w.layout.Key) > 0 && (w.replacement != nil || !w.changes.Empty() || t.lake.hasUnwantedDeletes(t.head)) {
		if on, err = w.base(ctx); err != nil {
			return 0, err
		}
		if update, err = t.lake.index.Update(on.space); err != nil {
			return 0, err
		}
		defer update.Discard()
		if err := w.deleteReplaced(ctx, a, on, update); err != nil {
			return 0, err
		}
	}
	if !allowed() {
		return 0, errNotReady
	}
	if err := w.send(ctx, a); err != nil {
		return 0, err
	}
	t.stamp, w.replacement = new(a.stamp), nil
	if update != nil {
		if err := update.Apply(ctx, t.id, on.markAt(t.files, a.layout)); err != nil && ctx.Err() == nil {
			t.logger.Warn("the key index missed a commit, and will catch up from the table", zap.Error(err))
		}
	}
	t.scheduleUpkeep()
	return t.files.Rows(), nil
}

func (w *writer) send(ctx context.Context, a *attempt) error {
	if w.swap != nil {
		return w.swap.send(ctx, a)
	}
	alters := a.layout.Alters(w.table.metadata())
	err := a.send(ctx)
	if alters && errors.Is(err, catalog.ErrDenied) {
		return fmt.Errorf("%w: %w", sink.ErrRefused, err)
	}
	return err
}

// prepare plans the layout against the head, and lists the files to add.
func (w *writer) prepare(ctx context.Context, a *attempt, files []iceberg.DataFile) (err error) {
	t := w.table
	if err := w.checkHead(ctx); err != nil {
		return err
	}
	properties := iceberg.Properties{layout.StampProperty: a.stamp, layout.PipelineProperty: t.lake.options.PipelineID,
		layout.WatermarkProperty: strconv.FormatInt(w.rowsAt, 10)}
	a.change = manifest.Change{Added: slices.Clone(files), RemoveAll: w.replacement != nil}
	if w.swap != nil {
		a.change.Added = append(a.change.Added, w.swap.files...)
		properties[layout.CopyProperty] = t.shadowPrefix(w.swap.id)
		a.swaps = true
		if a.layout, err = w.swap.replan(); err == nil {
			err = w.swap.spare(ctx, a)
		}
	} else if a.layout, err = t.planner().Alter(w.shape); err == nil && a.layout.Fingerprint() != w.layout.Fingerprint() {
		err = errors.New("the table's schema or partitioning changed during the commit")
	}
	if err != nil {
		return err
	}
	if first := t.head == nil || !t.owns(t.head) || awaitsFirstCopy(t.head); first && !t.lake.catalog.OwnsHistory() {
		properties[table.MetadataDeleteAfterCommitEnabledKey] = "true"
		properties[table.MetadataPreviousVersionsMaxKey] = "20"
	}
	a.before = a.layout.Updates(t.metadata(), properties)
	return nil
}

func (w *writer) Abort() {
	if !w.ended {
		w.ended = true
		w.discardRows()
		w.end(context.Background())
	}
}
