package lake

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/datafile"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/index"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/manifest"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/store"
)

var errKeyless = errors.New("a table without a key cannot look its rows up")

// Recall implements sink.Recaller.
func (w *writer) Recall(ctx context.Context, keys cdc.Batch) iter.Seq2[cdc.Batch, error] {
	return w.reading(ctx, func(emit func(cdc.Batch) error) error { return w.recall(ctx, keys, emit) })
}

// Keys implements sink.Recaller.
func (w *writer) Keys(ctx context.Context) iter.Seq2[cdc.Batch, error] {
	return w.reading(ctx, func(emit func(cdc.Batch) error) error {
		return w.besideUpkeep(ctx, func() (*manifest.Files, error) { return w.listKeys(ctx, emit) })
	})
}

// reading writes the window first, so that every row of the writer has a location.
func (w *writer) reading(ctx context.Context, read func(emit func(cdc.Batch) error) error) iter.Seq2[cdc.Batch, error] {
	return w.table.batches(func(emit func(cdc.Batch) error) error {
		if len(w.layout.Key) == 0 {
			return errKeyless
		}
		err := w.flush(ctx)
		if err == nil {
			err = read(emit)
		}
		w.forgetIfDamaged(err)
		return err
	})
}

// besideUpkeep repeats a reading that has missed a file because upkeep replaced and removed it meanwhile.
func (w *writer) besideUpkeep(ctx context.Context, read func() (from *manifest.Files, err error)) error {
	for {
		from, err := read()
		if from == nil || !errors.Is(err, store.ErrDamaged) {
			return err
		}
		if now, baseErr := w.baseFiles(ctx); baseErr != nil || now.Digest == from.Digest {
			return err
		}
	}
}

func (w *writer) baseFiles(ctx context.Context) (files *manifest.Files, err error) {
	if w.replacement != nil {
		return w.replacement.files, nil
	}
	err = w.table.inTurn(ctx, func() error {
		if err := w.checkHead(ctx); err != nil {
			return err
		}
		files, err = w.table.currentFiles(ctx)
		return err
	})
	return files, err
}

func (w *writer) recall(ctx context.Context, keys cdc.Batch, emit func(cdc.Batch) error) error {
	if keys.Len() == 0 {
		return nil
	}
	piece, err := w.arrange(ctx, keys, 0)
	if err != nil {
		return err
	}
	key, err := keyColumns(w.layout, piece)
	if err != nil {
		return err
	}
	var encoded rows.Keys
	encoded.AddRows(key, 0, piece.Len)
	sought := encoded.Sorted()
	return w.besideUpkeep(ctx, func() (*manifest.Files, error) {
		places, files, err := w.locate(ctx, sought)
		if err != nil {
			return nil, err
		}
		unread := datafile.Positions{}
		for _, at := range places {
			if at.Exists() {
				unread.Add(at.File, at.Row)
			}
		}
		if err = w.readRows(ctx, files, unread, emit); err != nil { // another try must not repeat a row
			left := &rows.Keys{}
			for i, at := range places {
				if unread.Of(at.File).Contains(at.Row) {
					left.Add(sought.At(int32(i)))
				}
			}
			sought = left
		}
		return files, err
	})
}

// readRows emits rows, and takes them out of the set.
func (w *writer) readRows(ctx context.Context, files *manifest.Files, unread datafile.Positions, emit func(cdc.Batch) error) error {
	fields := fieldsFor(w.layout, w.shape.Columns)
	for _, id := range slices.Sorted(maps.Keys(unread)) {
		file, err := w.readable(files, id)
		if err != nil {
			return err
		}
		left := unread[id]
		if int64(left.Maximum()) >= file.Rows {
			return index.ErrDamaged
		}
		err = datafile.ReadExactly(ctx, w.drafts, file, fields, left.Clone(), func(piece rows.Piece) error {
			last, err := left.Select(uint32(piece.Len - 1))
			if err != nil {
				return err
			}
			left.RemoveRange(0, uint64(last)+1)
			return emit(batchOf(fields, piece))
		})
		if err == nil && !left.IsEmpty() {
			err = store.Damaged(file.Path, errors.New("it has fewer rows than its manifest says"))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readable finds a file among the base's and the writer's own.
func (w *writer) readable(base *manifest.Files, id uint64) (*manifest.File, error) {
	if file := base.Data[id]; file != nil {
		return file, nil
	}
	file, err := w.output.Readable(id)
	if file == nil {
		return nil, cmp.Or(err, index.ErrDamaged)
	}
	return file, nil
}

func (w *writer) listKeys(ctx context.Context, emit func(cdc.Batch) error) (*manifest.Files, error) {
	files, err := w.baseFiles(ctx)
	if err != nil {
		return nil, err
	}
	written, err := w.output.AllReadable()
	if err != nil {
		return nil, err
	}
	survivors, err := datafile.NewSurvivors(ctx, w.drafts, files)
	if err != nil {
		return files, err
	}
	fields := fieldsFor(w.layout, w.shape.Key())
	for _, file := range append(slices.Collect(maps.Values(files.Data)), written...) {
		live := datafile.All(file)
		if w.swap != nil {
			live = w.swap.liveRows(file)
		} else if files.Data[file.ID] != nil {
			if live, err = survivors.Of(ctx, file.ID); err != nil {
				return files, err
			}
		}
		err := datafile.ReadExactly(ctx, w.drafts, file, fields, live, func(piece rows.Piece) error { return emit(batchOf(fields, piece)) })
		if err != nil {
			return files, err
		}
	}
	return files, nil
}
