package lake

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/sink"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/datafile"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/index"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/layout"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/manifest"
)

// heir is a row of the window that keeps values of a row outside it. No two have the same one.
type heir struct {
	row  int32
	key  []byte // of the row outside
	from index.Location
}

func byLocation(a, b heir) int {
	if a.from.File != b.from.File {
		return cmp.Compare(a.from.File, b.from.File)
	}
	return cmp.Compare(a.from.Row, b.from.Row)
}

// writeHeirs fetches the unchanged values file by file, and writes the rows as they arrive, since the values may be
// far larger than the window.
func (w *writer) writeHeirs(ctx context.Context, heirs []heir, origins map[int][]origin) error {
	slices.SortFunc(heirs, func(a, b heir) int { return bytes.Compare(a.key, b.key) })
	var keys rows.Keys
	for _, h := range heirs {
		keys.Add(h.key)
	}
	places, files, err := w.locate(ctx, &keys)
	if err != nil {
		return err
	}
	for i, at := range places {
		heirs[i].from = at
	}
	slices.SortFunc(heirs, byLocation)
	for len(heirs) > 0 {
		id := heirs[0].from.File
		var waiting []int32
		wanted := roaring.New()
		for ; len(heirs) > 0 && heirs[0].from.File == id; heirs = heirs[1:] {
			waiting = append(waiting, heirs[0].row)
			wanted.Add(heirs[0].from.Row)
		}
		switch {
		case id != 0:
			err = w.fetch(ctx, files, id, wanted, waiting, origins)
		case w.swap != nil:
			err = w.writeRows(waiting, origins, nil)
		default:
			err = sink.ErrRowMissing
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// locate finds the rows of ascending keys, among this writer's earlier rows and then in its base, whose files it returns.
func (w *writer) locate(ctx context.Context, keys *rows.Keys) (places []index.Location, files *manifest.Files, err error) {
	err = w.table.inTurn(ctx, func() error {
		if err := w.checkHead(ctx); err != nil {
			return err
		}
		on, err := w.base(ctx)
		if err != nil {
			return err
		}
		files = on.files
		places, err = w.table.lake.index.FindAll(on.space, keys)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return places, files, w.changes.Find(keys, func(i int32, at index.Location) { places[i] = at })
}

func (w *writer) fetch(ctx context.Context, files *manifest.Files, id uint64, wanted *roaring.Bitmap, waiting []int32, origins map[int][]origin) error {
	file, err := w.readable(files, id)
	if err != nil {
		return err
	}
	var columns []int
	var fields []layout.Field
	for c, from := range origins {
		if slices.ContainsFunc(waiting, func(row int32) bool { return from[row] < nowhere }) {
			columns, fields = append(columns, c), append(fields, w.layout.Fields[c])
		}
	}
	return datafile.ReadExactly(ctx, w.drafts, file, fields, wanted, func(piece rows.Piece) error {
		fetched := make(map[int]arrow.Array, len(columns))
		for i, c := range columns {
			fetched[c] = piece.Columns[i]
		}
		arrived := waiting[:piece.Len]
		waiting = waiting[piece.Len:]
		return w.writeRows(arrived, origins, fetched)
	})
}
