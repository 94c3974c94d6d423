package datafile

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"golang.org/x/sync/errgroup"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
)

// Scattered rows are picked out of a row group's pages as those are decoded, which spares building and collecting Arrow
// arrays of all their neighbours.
const (
	sparseBelow   = 2 // one row in so many
	columnsAtOnce = 3
)

// errNotFlat is for a column that only the reader of whole arrays knows.
var errNotFlat = errors.New("the column cannot be read value by value")

// scattered lists the wanted rows of a row group from its start, unless they are many or large.
func (r *reader) scattered(group int, first, end int64) []int64 {
	count := int64(r.wanted.CardinalityInRange(uint64(first), uint64(end)))
	if r.picked == nil || count*sparseBelow > end-first || count*(r.sizeOf(group)/(end-first)) > 4*batchBytes {
		return nil
	}
	offsets, positions := make([]int64, count), r.wanted.Iterator()
	positions.AdvanceIfNeeded(uint32(first))
	for i := range offsets {
		offsets[i] = int64(positions.Next()) - first
	}
	return offsets
}

// pickGroup fails with errNotFlat if the row group must be read whole.
func (r *reader) pickGroup(ctx context.Context, group int, offsets []int64) (piece rows.Piece, err error) {
	for _, leaf := range r.leaves {
		if column := r.file.MetaData().Schema.Column(leaf); column.MaxRepetitionLevel() > 0 || len(column.ColumnPath()) > 1 {
			return piece, errNotFlat
		}
	}
	r.properties.BufferedStreamEnabled = true
	piece = rows.Piece{Len: len(offsets), Columns: make([]arrow.Array, len(r.fields))}
	var columns errgroup.Group
	columns.SetLimit(columnsAtOnce)
	size := func(target int) int64 {
		return r.file.MetaData().RowGroups[group].Columns[r.leaves[r.targets[target]]].MetaData.TotalUncompressedSize
	}
	// The largest go first, so that the others are read beside them.
	for _, target := range slices.SortedFunc(maps.Keys(r.targets), func(a, b int) int { return cmp.Compare(size(b), size(a)) }) {
		rowGroup, c := r.file.RowGroup(group), r.targets[target]
		columns.Go(func() error {
			values, err := r.pickColumn(rowGroup, r.leaves[c], offsets)
			if err == nil {
				piece.Columns[target], err = rows.Cast(ctx, values, cdc.ArrowType(r.fields[target].Type))
			}
			return err
		})
	}
	return piece, cmp.Or(columns.Wait(), ctx.Err())
}

func (r *reader) pickColumn(group *file.RowGroupReader, leaf int, offsets []int64) (_ arrow.Array, err error) {
	defer guard(&err)
	field, err := r.arrow.Manifest.GetColumnField(leaf)
	if err != nil {
		return nil, err
	}
	chunk, err := group.MetaData().ColumnChunk(leaf)
	if err != nil {
		return nil, err
	}
	textBytes := chunk.TotalUncompressedSize() / max(1, group.NumRows()) * int64(len(offsets))
	p, err := newPicker(r.file.MetaData().Schema.Column(leaf), field.Field.Type, offsets, min(max(0, textBytes), 4*batchBytes))
	if err != nil {
		return nil, err
	}
	pages, err := r.pagesOf(group, leaf, chunk)
	if err != nil {
		return nil, err
	}
	defer func() { r.idlePages <- pages }()
	for !p.done() {
		if !pages.Next() {
			return nil, cmp.Or(pages.Err(), io.ErrUnexpectedEOF)
		}
		if err := p.addPage(pages.Page()); err != nil {
			return nil, err
		}
	}
	return p.array(field.Field.Type), nil
}

// pageReader is kept from one column chunk to the next, since its buffers are larger than what is picked.
type pageReader struct {
	file.PageReader
	stream parquet.BufferedReader
}

func (r *reader) pagesOf(group *file.RowGroupReader, leaf int, chunk *metadata.ColumnChunkMetaData) (pages pageReader, err error) {
	start, length := chunk.DataPageOffset(), chunk.TotalCompressedSize()
	if chunk.HasDictionaryPage() && chunk.DictionaryPageOffset() > 0 {
		start = min(start, chunk.DictionaryPageOffset())
	}
	select {
	case pages = <-r.idlePages:
	default:
		if pages.PageReader, err = group.GetColumnPageReader(leaf); err != nil {
			return pages, err
		}
	}
	if pages.stream == nil || int64(pages.stream.BufferSize()) < min(length, r.properties.BufferSize) {
		if pages.stream, err = r.properties.GetStream(r.source, start, length); err != nil {
			return pages, err
		}
	}
	pages.stream.Reset(io.NewSectionReader(r.source, start, length))
	pages.Reset(pages.stream, chunk.NumValues(), chunk.Compression(), nil)
	return pages, pages.Err()
}
