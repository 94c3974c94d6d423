package lake

import (
	"cmp"
	"context"

	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/datafile"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/index"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/manifest"
)

// deleteReplaced deletes every row that is not its key's last, and tells the index where the keys are now.
func (w *writer) deleteReplaced(ctx context.Context, a *attempt, on base, update *index.Update) error {
	if !w.table.lake.copiesOnWrite() {
		d, err := w.findReplaced(ctx, a, on, update.Set)
		if err != nil {
			return err
		}
		return a.delete(ctx, d)
	}
	d, err := w.findReplaced(ctx, a, on, func([]byte, index.Location) error { return nil })
	if err != nil {
		return err
	}
	moved := w.table.lake.newChanges()
	defer moved.Discard()
	if err := a.purge(ctx, d, moved); err != nil {
		return err
	}
	return index.Merge(ctx, []*index.Changes{w.changes, moved}, update.Set, func(index.Location) {})
}

// findReplaced walks the changed keys and the index together.
func (w *writer) findReplaced(ctx context.Context, a *attempt, on base, place func([]byte, index.Location) error) (deletion, error) {
	d := deletion{rows: datafile.Positions{}, targets: map[uint64]*manifest.File{}, standing: on.files}
	if w.swap != nil {
		d.standing = w.swap.over
		for id, positions := range w.swap.deleted {
			d.rows[id] = positions.Clone()
		}
	}
	reader, err := w.table.lake.index.Read(on.space)
	if err != nil {
		return d, err
	}
	defer reader.Close()
	err = index.Merge(ctx, []*index.Changes{w.changes}, func(key []byte, at index.Location) error {
		old, err := reader.Find(key)
		if err != nil || !old.Exists() && !at.Exists() {
			return err
		}
		// A borrowed index also knows the live table's files that the copy does without.
		if old.Exists() && (!on.borrowed || on.files.Data[old.File] != nil) {
			d.rows.Add(old.File, old.Row)
		}
		return place(key, at)
	}, func(at index.Location) { d.rows.Add(at.File, at.Row) })
	if err == nil && w.swap != nil {
		err = w.swap.spareDeletes(ctx, a, d.rows)
	}
	if err != nil {
		return d, err
	}
	added := manifest.Loose(a.change.Added)
	for id, positions := range d.rows {
		target := cmp.Or(on.files.Data[id], added.Data[id])
		if target == nil || int64(positions.Maximum()) >= target.Rows {
			return d, index.ErrDamaged
		}
		d.targets[id] = target
	}
	return d, nil
}
