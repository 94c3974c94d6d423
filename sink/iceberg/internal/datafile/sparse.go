package datafile

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"golang.org/x/sync/errgroup"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
)

// Scattered rows are picked out of a row group's pages as those are decoded, which spares building and collecting Arrow
// arrays of all their neighbours.
const (
	sparseBelow  = 2 // one row in so many
	sparseStep   = 1024
	sparseBuffer = 256 << 10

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
	defer func(size int64) { r.properties.BufferSize = size }(r.properties.BufferSize)
	r.properties.BufferedStreamEnabled, r.properties.BufferSize = true, sparseBuffer
	piece = rows.Piece{Len: len(offsets), Columns: make([]arrow.Array, len(r.fields))}
	var columns errgroup.Group
	columns.SetLimit(columnsAtOnce)
	for target, c := range r.targets {
		rowGroup := r.file.RowGroup(group)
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

func (r *reader) pickColumn(group *file.RowGroupReader, leaf int, offsets []int64) (arrow.Array, error) {
	field, err := r.arrow.Manifest.GetColumnField(leaf)
	if err != nil {
		return nil, err
	}
	column, err := group.Column(leaf)
	if err != nil {
		return nil, err
	}
	defer column.Close()
	builder := array.NewBuilder(memory.DefaultAllocator, field.Field.Type)
	builder.Reserve(len(offsets))
	if texts, ok := builder.(interface{ ReserveData(int) }); ok {
		stored, err := group.MetaData().ColumnChunk(leaf)
		if err != nil {
			return nil, err
		}
		texts.ReserveData(int(stored.TotalUncompressedSize() / group.NumRows() * int64(len(offsets))))
	}
	p := picking{column, builder, offsets}
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		err = pick(p, b.Append)
	case *array.Int32Builder:
		err = pick(p, b.Append)
	case *array.Int64Builder:
		err = pick(p, b.Append)
	case *array.Float32Builder:
		err = pick(p, b.Append)
	case *array.Float64Builder:
		err = pick(p, b.Append)
	case *array.Date32Builder:
		err = pick(p, func(v int32) { b.Append(arrow.Date32(v)) })
	case *array.Time64Builder:
		err = pick(p, func(v int64) { b.Append(arrow.Time64(v)) })
	case *array.TimestampBuilder:
		err = pick(p, func(v int64) { b.Append(arrow.Timestamp(v)) })
	case *array.StringBuilder:
		err = pick(p, func(v parquet.ByteArray) { b.BinaryBuilder.Append(v) })
	case *array.BinaryBuilder:
		err = pick(p, func(v parquet.ByteArray) { b.Append(v) })
	case *array.Decimal128Builder:
		if column.Type() == parquet.Types.Int32 {
			err = pick(p, func(v int32) { b.Append(decimal128.FromI64(int64(v))) })
		} else {
			err = pick(p, func(v int64) { b.Append(decimal128.FromI64(v)) })
		}
	default:
		err = errNotFlat
	}
	return builder.NewArray(), err
}

type picking struct {
	column  file.ColumnChunkReader
	builder array.Builder
	offsets []int64 // ascending
}

// pick passes on the values at the offsets, each while its page is still in memory, and appends the NULLs itself.
func pick[T any](p picking, add func(T)) error {
	pages, ok := p.column.(interface {
		ReadBatchInPage(size int64, values []T, definitions, repetitions []int16) (int64, int, error)
	})
	if !ok {
		return errNotFlat
	}
	values, defined := make([]T, sparseStep), make([]int16, sparseStep)
	for first := int64(0); len(p.offsets) > 0; {
		count, present, err := pages.ReadBatchInPage(sparseStep, values, defined, nil)
		if err != nil || count == 0 {
			return cmp.Or(err, p.column.Err(), io.ErrUnexpectedEOF)
		}
		var row, nulls int64 // the NULLs above that row
		for ; len(p.offsets) > 0 && p.offsets[0] < first+count; p.offsets = p.offsets[1:] {
			at := p.offsets[0] - first
			for ; int64(present) < count && row < at; row++ {
				nulls += int64(1 - defined[row])
			}
			switch {
			case int64(present) < count && defined[at] == 0:
				p.builder.AppendNull()
			case at < nulls || at-nulls >= int64(present):
				return io.ErrUnexpectedEOF
			default:
				add(values[at-nulls])
			}
		}
		first += count
	}
	return nil
}
