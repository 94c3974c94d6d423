package datafile

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"golang.org/x/sync/errgroup"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/store"
)

// Scattered rows are picked out of a row group's pages as those are decoded, which spares building and collecting Arrow
// arrays of all their neighbours.
const (
	sparseBelow   = 2 // one row in so many
	columnsAtOnce = 3
)

// errNotFlat is for a column that only the reader of whole arrays knows.
var errNotFlat = errors.New("the column cannot be read value by value")

// scattered reports whether the wanted rows of a row group are to be picked: they are few and small, and have no lists.
func (r *reader) scattered(g rowGroup) bool {
	count, length := int64(r.wanted.CardinalityInRange(uint64(g.first), uint64(g.end))), g.end-g.first
	nested := func(leaf int) bool {
		column := r.file.MetaData().Schema.Column(leaf)
		return column.MaxRepetitionLevel() > 0 || len(column.ColumnPath()) > 1
	}
	return r.picked != nil && count*sparseBelow <= length && count*(r.sizeOf(g.number)/length) <= 4*batchBytes && !slices.ContainsFunc(r.leaves, nested)
}

// offsetsIn lists the wanted rows of a row group from its start.
func (r *reader) offsetsIn(g rowGroup) []int64 {
	offsets, positions := make([]int64, r.wanted.CardinalityInRange(uint64(g.first), uint64(g.end))), r.wanted.Iterator()
	positions.AdvanceIfNeeded(uint32(g.first))
	for i := range offsets {
		offsets[i] = int64(positions.Next()) - g.first
	}
	return offsets
}

// extentToPick is what to fetch at once for the first of some row groups. It is empty if that would be too large or
// mostly other columns, and on a disk, where it would only cost a copy.
func (r *reader) extentToPick(groups []rowGroup) extent {
	if len(groups) == 0 || store.IsLocal(r.path) || !r.scattered(groups[0]) {
		return extent{}
	}
	var start, end, needed int64 = math.MaxInt64, 0, 0
	for _, leaf := range r.leaves {
		chunk := r.extentOf(groups[0].number, leaf)
		start, end, needed = min(start, chunk.start), max(end, chunk.start+chunk.length), needed+chunk.length
	}
	if start < 0 || end <= start || end-start > min(streamAbove, 2*needed) {
		return extent{}
	}
	return extent{start, end - start}
}

func (r *reader) extentOf(group, leaf int) extent {
	chunk := r.file.MetaData().RowGroups[group].Columns[leaf].MetaData
	if dictionary := chunk.GetDictionaryPageOffset(); dictionary > 0 {
		return extent{min(chunk.DataPageOffset, dictionary), chunk.TotalCompressedSize}
	}
	return extent{chunk.DataPageOffset, chunk.TotalCompressedSize}
}

// pickGroup fails with errNotFlat if the row group must be read whole.
func (r *reader) pickGroup(ctx context.Context, group int, offsets []int64) (piece rows.Piece, err error) {
	r.properties.BufferedStreamEnabled = true
	piece = rows.Piece{Len: len(offsets), Columns: make([]arrow.Array, len(r.fields))}
	var columns errgroup.Group
	columns.SetLimit(columnsAtOnce)
	size := func(target int) int64 {
		return r.file.MetaData().RowGroups[group].Columns[r.leaves[r.targets[target]]].MetaData.TotalUncompressedSize
	}
	// The largest go first, so that the others are read beside them.
	for _, target := range slices.SortedFunc(maps.Keys(r.targets), func(a, b int) int { return cmp.Compare(size(b), size(a)) }) {
		stored, c := r.file.RowGroup(group), r.targets[target]
		columns.Go(func() error {
			values, err := r.pickColumn(stored, r.leaves[c], r.extentOf(group, r.leaves[c]), offsets)
			if err == nil {
				piece.Columns[target], err = rows.Cast(ctx, values, cdc.ArrowType(r.fields[target].Type))
			}
			return err
		})
	}
	return piece, cmp.Or(columns.Wait(), ctx.Err())
}

func (r *reader) pickColumn(group *file.RowGroupReader, leaf int, at extent, offsets []int64) (_ arrow.Array, err error) {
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
	pages, err := r.pagesOf(group, leaf, at, chunk)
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

func (r *reader) pagesOf(group *file.RowGroupReader, leaf int, at extent, chunk *metadata.ColumnChunkMetaData) (pages pageReader, err error) {
	select {
	case pages = <-r.idlePages:
	default:
		if pages.PageReader, err = group.GetColumnPageReader(leaf); err != nil {
			return pages, err
		}
	}
	if pages.stream == nil || int64(pages.stream.BufferSize()) < min(at.length, r.properties.BufferSize) {
		if pages.stream, err = r.properties.GetStream(&r.ahead, at.start, at.length); err != nil {
			return pages, err
		}
	}
	pages.stream.Reset(io.NewSectionReader(&r.ahead, at.start, at.length))
	pages.Reset(pages.stream, chunk.NumValues(), chunk.Compression(), nil)
	return pages, pages.Err()
}
