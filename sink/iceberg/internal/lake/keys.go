package lake

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"go.uber.org/zap"

	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/datafile"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/index"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/layout"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/manifest"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/store"
)

// base is the rows that a writer's changes apply to.
type base struct {
	files   *manifest.Files
	space   index.Space
	partial bool // as in index.Mark
	// borrowed means that the space is the live table's, and that the writer's changes lead from it to the files.
	borrowed bool
}

func baseOf(mark index.Mark, files *manifest.Files) base {
	return base{files: files, space: mark.Space, partial: mark.Partial}
}

func emptyBase() base { return base{files: manifest.None(), space: index.NewSpace()} }

// markAt says that the base's index has been moved on to other files.
func (b base) markAt(files *manifest.Files, l *layout.Layout) index.Mark {
	return index.Mark{Space: b.space, Snapshot: files.Snapshot, Files: files.Digest, Key: l.KeyDigest(), Partial: b.partial}
}

func describes(mark index.Mark, files *manifest.Files, l *layout.Layout) bool {
	return mark.Space != 0 && mark.Files == files.Digest && mark.Key == l.KeyDigest()
}

// indexed returns the head's files with an index that describes them. It needs the turn.
func (t *lakeTable) indexed(ctx context.Context, l *layout.Layout) (base, error) {
	files, err := t.currentFiles(ctx)
	if err != nil {
		return base{}, err
	}
	mark, err := t.lake.index.Mark(t.id)
	if err != nil || describes(mark, files, l) {
		return baseOf(mark, files), err
	}
	// Where a key may have two rows, the loss of one does not tell where the key is now.
	if snapshot := t.head.SnapshotByID(mark.Snapshot); snapshot != nil && !mark.Partial {
		earlier, err := manifest.Load(ctx, t.storeAt(locationOf(t.head)), snapshot, files)
		if err == nil && describes(mark, earlier, l) && mostlyKept(earlier, files) {
			if moved, err := t.reindex(ctx, l, baseOf(mark, earlier), files); err == nil {
				return moved, nil
			}
		}
	}
	t.logger.Info("rebuilding the key index", zap.Int("files", len(files.Data)))
	return t.reindex(ctx, l, emptyBase(), files)
}

// eraseIndex rids the index's files of the keys that have left.
func (t *lakeTable) eraseIndex(ctx context.Context) error {
	flattening := t.lake.index.Flatten()
	for done := false; !done; {
		err := t.inTurn(ctx, func() error {
			space, err := t.presentSpace(ctx)
			if err == nil {
				done, err = flattening.Step(ctx, space)
			}
			if errors.Is(err, index.ErrDamaged) {
				t.lake.index.Forget(t.id)
				done, err = true, nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return t.lake.index.Erase(ctx)
}

// presentSpace returns the table's space, or 0 if it has none. It first brings it up to date, since a crash may have set it
// back to when it had more keys. It needs the turn.
func (t *lakeTable) presentSpace(ctx context.Context) (index.Space, error) {
	v, err := t.viewInTurn(ctx)
	if err != nil || len(v.layout.Key) == 0 {
		return 0, err
	}
	if mark, err := t.lake.index.Mark(t.id); err != nil || mark.Space == 0 {
		return 0, err
	}
	on, err := t.indexed(ctx, v.layout)
	return on.space, err
}

// mostlyKept reports whether following the difference reads fewer keys than a rebuild.
func mostlyKept(earlier, later *manifest.Files) bool {
	var balance int64
	for id, file := range earlier.Data {
		if later.Data[id] != nil {
			balance += file.Rows
		} else {
			balance -= file.Rows
		}
	}
	return balance > 0
}

// reindex moves an index from the files that it describes to others, by reading the keys of the rows that differ.
func (t *lakeTable) reindex(ctx context.Context, l *layout.Layout, from base, to *manifest.Files) (base, error) {
	files := t.storeAt(locationOf(t.head))
	gone, come, lostRows := t.lake.newChanges(), t.lake.newChanges(), datafile.Positions{}
	defer gone.Discard()
	defer come.Discard()
	err := eachDifference(ctx, files, from.files, to, func(file *manifest.File, lost, gained *roaring.Bitmap) error {
		lostRows[file.ID] = lost
		err := readKeys(ctx, files, l, file, lost, func(key []byte, _ index.Location) error { return gone.Add(key, index.Location{}) })
		if err != nil {
			return err
		}
		return readKeys(ctx, files, l, file, gained, come.Add)
	})
	if err != nil {
		return base{}, err
	}
	reader, err := t.lake.index.Read(from.space)
	if err != nil {
		return base{}, err
	}
	defer reader.Close()
	update, err := t.lake.index.Update(from.space)
	if err != nil {
		return base{}, err
	}
	defer update.Discard()
	duplicates := 0
	err = index.Merge(ctx, []*index.Changes{gone, come}, func(key []byte, at index.Location) error {
		old, err := reader.Find(key)
		if err != nil {
			return err
		}
		if old.Exists() && !lostRows.Of(old.File).Contains(old.Row) {
			duplicates++ // the key stays with the row that came from the source
			return nil
		}
		return update.Set(key, at)
	}, func(index.Location) { duplicates++ })
	if err != nil {
		return base{}, err
	}
	if duplicates > 0 {
		t.logger.Warn("another writer has added rows whose keys were taken; backfill the table", zap.Int("rows", duplicates))
	}
	moved := base{files: to, space: from.space, partial: duplicates > 0}
	return moved, update.Apply(ctx, t.id, moved.markAt(to, l))
}

func eachDifference(ctx context.Context, opener store.Opener, from, to *manifest.Files, visit func(file *manifest.File, lost, gained *roaring.Bitmap) error) error {
	before, err := datafile.NewSurvivors(ctx, opener, from)
	if err != nil {
		return err
	}
	after, err := datafile.NewSurvivors(ctx, opener, to)
	if err != nil {
		return err
	}
	sameDeletes := func(id uint64) bool {
		return slices.EqualFunc(from.Deletes[id], to.Deletes[id], func(a, b *manifest.File) bool { return a.ID == b.ID })
	}
	all := maps.Clone(from.Data)
	maps.Copy(all, to.Data)
	for id, file := range all {
		if from.Data[id] != nil && to.Data[id] != nil && sameDeletes(id) && sameDeletes(0) {
			continue
		}
		was, err := before.Of(ctx, id)
		if err != nil {
			return err
		}
		is, err := after.Of(ctx, id)
		if err != nil {
			return err
		}
		if err := visit(file, roaring.AndNot(was, is), roaring.AndNot(is, was)); err != nil {
			return err
		}
	}
	return nil
}

func readKeys(ctx context.Context, opener store.Opener, l *layout.Layout, file *manifest.File, wanted *roaring.Bitmap, add func([]byte, index.Location) error) error {
	positions := wanted.Iterator()
	var key []byte
	return datafile.ReadExactly(ctx, opener, file, l.KeyFields(), wanted, func(piece rows.Piece) error {
		if slices.Contains(piece.Columns, nil) {
			return errNoKey(l)
		}
		for row := range piece.Len {
			key = rows.AppendKey(key[:0], piece.Columns, row)
			if err := add(key, index.Location{File: file.ID, Row: positions.Next()}); err != nil {
				return err
			}
		}
		return nil
	})
}

func keyColumns(l *layout.Layout, piece rows.Piece) ([]arrow.Array, error) {
	columns := make([]arrow.Array, len(l.Key))
	for n, c := range l.Key {
		if columns[n] = piece.Columns[c]; columns[n] == nil || columns[n].NullN() > 0 {
			return nil, errNoKey(l)
		}
	}
	return columns, nil
}

// record notes where the rows of a piece were written. It does nothing for a table without a key.
func record(changes *index.Changes, l *layout.Layout, piece rows.Piece, at func(row int) index.Location) error {
	columns, err := keyColumns(l, piece)
	var key []byte
	for row := 0; row < piece.Len && len(columns) > 0 && err == nil; row++ {
		key = rows.AppendKey(key[:0], columns, row)
		err = changes.Add(key, at(row))
	}
	return err
}
