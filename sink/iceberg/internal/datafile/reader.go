package datafile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/layout"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/manifest"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/store"
)

const (
	batchRows   = 8192
	batchBytes  = 2 << 20
	streamAbove = 16 << 20 // a larger row group is read a buffer at a time

	largestChunk = 1 << 40 // only a damaged footer gives a column more bytes in one row group
)

var errInvalid = errors.New("it is not valid Parquet")

// Visit receives consecutive rows, of which the first has that position in its file.
type Visit func(first uint32, piece rows.Piece) error

// Read visits these fields of the wanted rows of a file, and of their neighbours. It reads only the row groups and
// columns that it needs. A field that the file lacks is nil, or its default.
func Read(ctx context.Context, opener store.Opener, from *manifest.File, fields []layout.Field, wanted *roaring.Bitmap, visit Visit) error {
	return read(ctx, opener, from, fields, wanted, visit, nil)
}

// read gives scattered rows to picked instead, without their neighbours, unless that is nil.
func read(ctx context.Context, opener store.Opener, from *manifest.File, fields []layout.Field, wanted *roaring.Bitmap, visit Visit, picked func(rows.Piece) error) error {
	if wanted.IsEmpty() {
		return nil
	}
	source, err := opener.Open(ctx, from.Path, from.Size)
	if err != nil {
		return err
	}
	defer source.Close()
	r := newReader(from.Path, source)
	r.fields, r.wanted = fields, wanted
	r.visit = func(first uint32, piece rows.Piece) error {
		if err := addImplied(from, fields, first, piece); err != nil {
			return err
		}
		return visit(first, piece)
	}
	if picked != nil && from.Lineage == nil { // which counts on consecutive rows
		r.picked = func(piece rows.Piece) error {
			if err := addImplied(from, fields, 0, piece); err != nil {
				return err
			}
			return picked(piece)
		}
	}
	if err := r.open(from.Size); err != nil {
		return r.failed(ctx, err)
	}
	defer r.ahead.stop()
	groups := r.wantedGroups()
	if err := r.ahead.advance(r.extentToPick(groups)); err != nil {
		return r.failed(ctx, err)
	}
	for i, group := range groups {
		if err := r.ahead.advance(r.extentToPick(groups[i+1:])); err != nil {
			return r.failed(ctx, err)
		}
		if err := r.readGroup(ctx, group); err != nil {
			return err
		}
	}
	return nil
}

// rowGroup is a row group's number, and the positions of its rows.
type rowGroup struct {
	number     int
	first, end int64
}

func (r *reader) wantedGroups() (groups []rowGroup) {
	var first int64
	for number, stored := range r.file.MetaData().RowGroups {
		end := first + stored.NumRows
		if r.wanted.IntersectsWithInterval(uint64(first), uint64(end)) {
			groups = append(groups, rowGroup{number, first, end})
		}
		first = end
	}
	return groups
}

// ReadExactly visits these fields of the wanted rows alone, in the file's order.
func ReadExactly(ctx context.Context, opener store.Opener, from *manifest.File, fields []layout.Field, wanted *roaring.Bitmap, visit func(rows.Piece) error) error {
	positions := wanted.Iterator()
	var picks []rows.Pick
	return read(ctx, opener, from, fields, wanted, func(first uint32, piece rows.Piece) error {
		positions.AdvanceIfNeeded(first)
		picks = picks[:0]
		for positions.HasNext() && positions.PeekNext() < first+uint32(piece.Len) {
			picks = append(picks, rows.Pick{Row: int32(positions.Next() - first)})
		}
		if len(picks) < piece.Len {
			piece = rows.Take([]rows.Piece{piece}, picks)
		}
		return visit(piece)
	}, visit)
}

type reader struct {
	path       string
	source     *watched
	ahead      readAhead // of the source, for picking
	fields     []layout.Field
	wanted     *roaring.Bitmap
	visit      Visit
	picked     func(rows.Piece) error
	properties *parquet.ReaderProperties
	idlePages  chan pageReader

	file    *file.Reader
	arrow   *pqarrow.FileReader
	leafOf  map[int]int // the file's column for each field id
	leaves  []int       // the file's columns to read
	targets map[int]int // by index in fields, the place in leaves; two fields may share one
}

func newReader(path string, source io.ReaderAt) *reader {
	r := &reader{path: path, source: &watched{ReaderAt: source}, properties: parquet.NewReaderProperties(memory.DefaultAllocator),
		idlePages: make(chan pageReader, columnsAtOnce)}
	r.ahead.source = r.source
	return r
}

// failed blames the file, unless it could not be fetched or the work was called off.
func (r *reader) failed(ctx context.Context, err error) error {
	if ctx.Err() != nil || r.source.failed.Load() {
		return fmt.Errorf("read %s: %w", r.path, err)
	}
	return store.Damaged(r.path, err)
}

// guard is deferred around the Parquet library, which panics at some damaged files.
func guard(err *error) {
	if recover() != nil { // its message may quote values
		*err = errInvalid
	}
}

// watched notes a failure of the storage, which the Parquet library does not tell apart from bad content.
type watched struct {
	io.ReaderAt
	failed atomic.Bool
}

func (w *watched) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.ReaderAt.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, fs.ErrNotExist) {
		w.failed.Store(true)
	}
	return n, err
}

func (r *reader) open(size int64) (err error) {
	defer guard(&err)
	r.properties.BufferSize = 1 << 20
	r.properties.MaxCompressedPageSize, r.properties.MaxUncompressedPageSize = 1<<31-1, 1<<31-1 // a page holds whole values
	if r.file, err = file.NewParquetReader(io.NewSectionReader(r.source, 0, size), file.WithReadProps(r.properties)); err != nil {
		return err
	}
	stored := r.file.MetaData().Schema
	r.leafOf = make(map[int]int, stored.NumColumns())
	for leaf := range stored.NumColumns() {
		id := int(stored.ColumnRoot(leaf).FieldID())
		if id < 0 {
			return errors.New("the file has no field ids, so it was added by another tool")
		}
		r.leafOf[id] = leaf
	}
	for _, group := range r.file.MetaData().RowGroups {
		for leaf := range stored.NumColumns() {
			if size := group.Columns[leaf].MetaData.TotalUncompressedSize; size < 0 || size > largestChunk || group.NumRows < 0 {
				return errInvalid
			}
		}
	}
	r.targets = map[int]int{}
	for i, field := range r.fields {
		if leaf, ok := r.leafOf[field.ID]; ok {
			if !slices.Contains(r.leaves, leaf) {
				r.leaves = append(r.leaves, leaf)
			}
			r.targets[i] = slices.Index(r.leaves, leaf)
		}
	}
	r.arrow, err = pqarrow.NewFileReader(r.file, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	return err
}

func (r *reader) sizeOf(group int) int64 {
	size := int64(1)
	for _, leaf := range r.leaves {
		size += r.file.MetaData().RowGroups[group].Columns[leaf].MetaData.TotalUncompressedSize
	}
	return size
}

func (r *reader) readGroup(ctx context.Context, g rowGroup) error {
	group, first, end := g.number, g.first, g.end
	if r.scattered(g) {
		if piece, err := r.pickGroup(ctx, group, r.offsetsIn(g)); err == nil {
			return r.picked(piece)
		} else if !errors.Is(err, errNotFlat) {
			return r.failed(ctx, err)
		}
	}
	size := r.sizeOf(group)
	r.properties.BufferedStreamEnabled = size > streamAbove
	step := min(max((end-first)*batchBytes/size, 1), batchRows, end-first)
	r.arrow.Props.BatchSize = step
	var records pqarrow.RecordReader
	if len(r.leaves) > 0 {
		var err error
		if records, err = r.records(ctx, group); err != nil {
			return r.failed(ctx, err)
		}
		defer records.Release()
	}
	for r.wanted.IntersectsWithInterval(uint64(first), uint64(end)) {
		piece := rows.Piece{Len: int(min(step, end-first)), Columns: make([]arrow.Array, len(r.fields))}
		if records != nil {
			if err := r.fill(ctx, records, &piece); err != nil {
				return r.failed(ctx, err)
			}
		}
		if r.wanted.IntersectsWithInterval(uint64(first), uint64(first)+uint64(piece.Len)) {
			if err := r.visit(uint32(first), piece); err != nil {
				return err
			}
		}
		first += int64(piece.Len)
	}
	return ctx.Err()
}

func (r *reader) records(ctx context.Context, group int) (_ pqarrow.RecordReader, err error) {
	defer guard(&err)
	return r.arrow.GetRecordReader(ctx, r.leaves, []int{group})
}

func (r *reader) fill(ctx context.Context, records pqarrow.RecordReader, piece *rows.Piece) (err error) {
	defer guard(&err)
	record, err := records.Read()
	if err != nil {
		return err
	}
	record.Retain() // the garbage collector frees it
	if piece.Len = int(record.NumRows()); piece.Len == 0 {
		return io.ErrUnexpectedEOF
	}
	for target, c := range r.targets {
		if piece.Columns[target], err = rows.Cast(ctx, record.Column(c), cdc.ArrowType(r.fields[target].Type)); err != nil {
			return err
		}
	}
	return ctx.Err()
}
