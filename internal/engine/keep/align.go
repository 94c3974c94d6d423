package keep

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/internal/engine/convert"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/internal/store/spool"
	"github.com/tailwater-cdc/tailwater/sink"
)

// Table is the table that a history belongs to.
type Table interface {
	Scan(ctx context.Context, columns []sink.Column) iter.Seq2[cdc.Batch, error]
	Find(ctx context.Context, keys cdc.Batch, columns []sink.Column) iter.Seq2[cdc.Batch, error]
}

// Align carries out an alignment by reading the table, which must not change meanwhile. Empty says that the history
// has no row yet. Only Flush may follow.
func (v *Versions) Align(ctx context.Context, a sink.Alignment, table Table, empty bool) error {
	if err := v.Flush(ctx); err != nil {
		return err
	}
	v.aligning, v.fills, v.empty, v.Defaults = true, a.Fills, empty, nil
	add := func(batch cdc.Batch) error {
		c := Change{Entry: spool.Entry{Batch: batch, Runs: []spool.Run{{At: a.At.UnixMicro()}}}, Cause: Found}
		return v.add(ctx, c, func(spool.Run) int64 { return a.Version })
	}
	if !empty {
		if err := v.endMissing(ctx, a.Shape.Key(), table, add); err != nil {
			return err
		}
	}
	for batch, err := range table.Scan(ctx, slices.DeleteFunc(slices.Clone(a.Shape.Columns), func(c sink.Column) bool { return c.Dropped })) {
		if err == nil {
			err = add(filter(batch, isNull(batch, follow.DeletedAt), follow.DeletedAt))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// endMissing deletes the keys that the table lacks.
func (v *Versions) endMissing(ctx context.Context, key []sink.Column, table Table, add func(cdc.Batch) error) error {
	var waiting []cdc.Batch
	var size int64
	check := func() error {
		if waiting == nil {
			return nil
		}
		keys := concat(waiting)
		waiting, size = nil, 0
		live := NewKeySet(key)
		for found, err := range table.Find(ctx, keys, append(slices.Clip(key), follow.OwnColumn(follow.DeletedAt))) {
			if err != nil {
				return err
			}
			live.Add(filter(found, isNull(found, follow.DeletedAt), 0))
		}
		return add(deletes(live.Others(keys)))
	}
	err := v.eachKey(ctx, func(keys cdc.Batch) error {
		if waiting, size = append(waiting, keys), size+keys.Size()+int64(keys.Len())*bytesPerRow/2; size > v.Memory {
			return check()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return check()
}

// absorb reports whether a row that was read is no new version. The current one then takes the values that it lacked.
func (l *lines) absorb(key *line, r row) bool {
	filled, patches := key.latest.row, len(l.patches)
	for column, c := range l.Shape.Columns {
		if c.Dropped || c.Role != "" || l.equal(filled, r, column) {
			continue
		}
		i := slices.IndexFunc(l.versions.fills, func(f sink.Fill) bool { return f.Column == c.ID })
		if i < 0 || !l.isNull(filled, column) || !l.converts(filled, l.versions.fills[i], r) {
			l.patches = l.patches[:patches]
			return false
		}
		filled = l.with(filled, column, l.pick(r, column))
	}
	archivedAt := l.number(r, l.own.archivedAt)
	if filled != key.latest.row || archivedAt != key.latest.archivedAt {
		key.latest.row, key.latest.archivedAt, key.changed = filled, archivedAt, true
	}
	return true
}

func (w *window) equal(a, b row, column int) bool {
	x, i := w.value(a, column)
	y, j := w.value(b, column)
	return w.sameValue(x, i, y, j)
}

func (w *window) sameValue(x arrow.Array, i int, y arrow.Array, j int) bool {
	w.buffer = rows.AppendExact(w.buffer[:0], x, i)
	length := len(w.buffer)
	w.buffer = rows.AppendExact(w.buffer, y, j)
	return bytes.Equal(w.buffer[:length], w.buffer[length:])
}

// converts reports whether a version's value from before a type change, if it has one, is the row's in another form.
func (w *window) converts(version row, fill sink.Fill, r row) bool {
	was, movedAside := w.columns[fill.Was]
	if !movedAside || w.isNull(version, was) {
		return true
	}
	old, i := w.value(version, was)
	one := cdc.Batch{Ops: make([]cdc.Op, 1), Vectors: []cdc.Vector{{ID: fill.Column, Type: w.Shape.Columns[was].Type, Values: array.NewSlice(old, int64(i), int64(i+1))}}}
	column := w.columns[fill.Column]
	converted, err := convert.ToShape(one, sink.Shape{Columns: w.Shape.Columns[column : column+1]})
	now, j := w.value(r, column)
	return err == nil && w.sameValue(converted.Vectors[0].Values, 0, now, j)
}
