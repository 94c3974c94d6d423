package lake

import (
	"context"
	"errors"
	"iter"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/sink"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/datafile"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/index"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/layout"
)

// Find implements sink.Rebuilder.
func (t *lakeTable) Find(ctx context.Context, keys cdc.Batch, columns []sink.Column) iter.Seq2[cdc.Batch, error] {
	return t.batches(func(emit func(cdc.Batch) error) error {
		err := t.find(ctx, keys, columns, emit)
		if errors.Is(err, sink.ErrMissing) {
			return err
		}
		return noBase(err)
	})
}

func (t *lakeTable) find(ctx context.Context, keys cdc.Batch, columns []sink.Column, emit func(cdc.Batch) error) error {
	if t.lake.options.ReadOnly {
		return errReadOnly
	}
	var v view
	var wanted datafile.Positions
	err := t.inTurn(ctx, func() (err error) {
		if v, err = t.viewInTurn(ctx); err != nil {
			return err
		}
		if wanted, err = t.positionsOf(ctx, v.layout, keys); errors.Is(err, index.ErrDamaged) {
			t.lake.index.Forget(t.id)
		}
		return err
	})
	if err != nil {
		return err
	}
	fields := fieldsFor(v.layout, columns)
	for id, positions := range wanted {
		err := datafile.ReadExactly(ctx, t.storeAt(locationOf(v.head)), v.files.Data[id], fields, positions,
			func(piece rows.Piece) error { return emit(batchOf(fields, piece)) })
		if err != nil {
			return err
		}
	}
	return nil
}

// positionsOf looks keys up in the live table. It needs the turn.
func (t *lakeTable) positionsOf(ctx context.Context, l *layout.Layout, keys cdc.Batch) (datafile.Positions, error) {
	if keys.Len() == 0 || len(l.Key) == 0 {
		return nil, nil
	}
	piece, err := newArranger(l).arrange(ctx, keys, 0)
	if err != nil {
		return nil, err
	}
	key, err := keyColumns(l, piece)
	if err != nil {
		return nil, err
	}
	var encoded rows.Keys
	encoded.AddRows(key, 0, piece.Len)
	on, err := t.indexed(ctx, l)
	if err != nil {
		return nil, err
	}
	places, err := t.lake.index.FindAll(on.space, encoded.Sorted())
	if err != nil {
		return nil, err
	}
	found := datafile.Positions{}
	for _, at := range places {
		switch {
		case at.Exists() && on.files.Data[at.File] == nil:
			return nil, index.ErrDamaged
		case at.Exists():
			found.Add(at.File, at.Row)
		}
	}
	return found, nil
}
