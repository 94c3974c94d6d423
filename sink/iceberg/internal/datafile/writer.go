// Package datafile writes and reads the Parquet files of a table.
//
// arrow-go writes their page headers and footers, and reads whole row groups. What a page holds is written here, and
// scattered rows are picked from it here: arrow-go takes about twice the time, and needs such rows copied into arrays first.
package datafile

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/iceberg-go"

	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/internal/base/task"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/layout"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/store"
)

// Encoding says how files are written.
type Encoding struct {
	Codec     compress.Compression
	GroupSize int64 // bytes of rows that are held in memory, and become one row group
	// Large, unless it is nil, lets one row group with a very large row be encoded at a time.
	Large *sync.Mutex
	// Overlap has a full row group encoded while the next is gathered, which holds two in memory.
	Overlap bool

	scratch bool // the file only lends its pages to another, so no column has a dictionary
}

// Place is where a file belongs.
type Place struct {
	Path      string
	Spec      iceberg.PartitionSpec
	Partition layout.Partition
}

// Writer writes one file, with the rows in the order given.
type Writer struct {
	drafts   *store.Drafts
	place    Place
	fields   []layout.Field
	encoding Encoding

	pending     rows.Selection
	pendingSize int64
	encoder     task.Task // while it runs, it has the fields below to itself

	rows    int64
	bounds  []bounds
	file    *os.File
	parquet *parquetFile
	footer  *metadata.FileMetaData // once the file is finished
}

// NewWriter returns a writer of pieces that have these fields as their columns. It does no I/O.
func NewWriter(drafts *store.Drafts, place Place, fields []layout.Field, encoding Encoding) *Writer {
	return &Writer{drafts: drafts, place: place, fields: fields, encoding: encoding, bounds: make([]bounds, len(fields))}
}

// Append adds rows.
func (w *Writer) Append(piece rows.Piece) error { return w.appendSelected(rows.Whole(piece)) }

func (w *Writer) appendSelected(selected rows.Selection) error {
	if len(selected.Picks) == 0 {
		return nil
	}
	w.pending.Add(selected)
	if w.pendingSize += selected.Size(); w.pendingSize < w.encoding.GroupSize {
		return nil
	}
	return w.endGroup()
}

// endGroup is Flush, but may return while the row group is still being encoded.
func (w *Writer) endGroup() error {
	if len(w.pending.Picks) == 0 {
		return nil
	}
	if !w.encoding.Overlap || w.pendingSize > 2*w.encoding.GroupSize || w.holdsLargeRow() {
		return w.Flush()
	}
	group, err := w.takeGroup()
	if err == nil {
		w.encoder.Start(func() error { return w.encode(group) })
	}
	return err
}

// holdsLargeRow reports whether a piece is larger than any of ordinary rows.
func (w *Writer) holdsLargeRow() bool {
	const ordinary = 8 << 20
	return slices.ContainsFunc(w.pending.Pieces, func(piece rows.Piece) bool { return piece.Size() > max(w.encoding.GroupSize, ordinary) })
}

// takeGroup returns the pending rows, once the file is ready for them.
func (w *Writer) takeGroup() (rows.Selection, error) {
	err := w.encoder.Wait()
	if err == nil && w.parquet == nil {
		err = w.open()
	}
	group := w.pending
	w.pending, w.pendingSize = rows.Selection{}, 0
	return group, err
}

// Flush ends the row group, and releases its rows.
func (w *Writer) Flush() error {
	if len(w.pending.Picks) == 0 {
		return w.encoder.Wait()
	}
	if large := w.encoding.Large; large != nil && w.holdsLargeRow() {
		large.Lock()
		defer large.Unlock()
		defer debug.FreeOSMemory() // its page was in memory twice more
	}
	group, err := w.takeGroup()
	if err != nil {
		return err
	}
	return w.encode(group)
}

func (w *Writer) encode(group rows.Selection) error {
	if err := w.parquet.writeGroup(group, w.bounds); err != nil {
		return fmt.Errorf("write %s: %w", w.place.Path, err)
	}
	w.rows += int64(len(group.Picks))
	if store.IsLocal(w.place.Path) && !w.encoding.scratch {
		store.BeginSync(w.file)
	}
	return nil
}

func (w *Writer) open() (err error) {
	if w.file, err = w.drafts.Create(w.place.Path); err != nil {
		return err
	}
	w.parquet, err = newParquetFile(w.file, w.fields, w.encoding)
	return err
}

// Abort releases the writer. The draft stays, for its set to discard.
func (w *Writer) Abort() {
	_ = w.encoder.Wait() // nothing of the file is wanted
	if w.file != nil {
		_ = w.file.Close()
	}
	w.pending = rows.Selection{}
}

// Close ends a data file that has at least one row, and describes it.
func (w *Writer) Close() (iceberg.DataFile, error) {
	entry, err := w.finish(iceberg.EntryContentData)
	if err != nil {
		return nil, err
	}
	counts, nulls, nans := map[int]int64{}, map[int]int64{}, map[int]int64{}
	lower, upper := map[int][]byte{}, map[int][]byte{}
	for c, field := range w.fields {
		if field.Type.List {
			continue
		}
		b := &w.bounds[c]
		counts[field.ID], nulls[field.ID] = w.rows, b.nulls
		if field.Type.Kind == schema.Float || field.Type.Kind == schema.Double {
			nans[field.ID] = b.nans
		}
		low, high := b.encode(field.Type)
		if low != nil {
			lower[field.ID] = low
		}
		if high != nil {
			upper[field.ID] = high
		}
	}
	return entry.ValueCounts(counts).NullValueCounts(nulls).NaNValueCounts(nans).
		LowerBoundValues(lower).UpperBoundValues(upper).Build(), nil
}

func (w *Writer) finish(content iceberg.ManifestEntryContent) (*iceberg.DataFileBuilder, error) {
	defer w.Abort()
	if err := w.Flush(); err != nil {
		return nil, err
	}
	footer, err := w.parquet.close()
	if err = errors.Join(err, w.file.Close()); err != nil {
		return nil, fmt.Errorf("write %s: %w", w.place.Path, err)
	}
	w.footer = footer
	entry, err := iceberg.NewDataFileBuilder(w.place.Spec, content, w.place.Path, iceberg.ParquetFile, w.place.Partition,
		nil, nil, w.rows, w.parquet.to.written)
	if err != nil {
		return nil, err
	}
	return entry.ColumnSizes(columnSizes(footer)), nil
}

func columnSizes(footer *metadata.FileMetaData) map[int]int64 {
	sizes := map[int]int64{}
	for _, group := range footer.RowGroups {
		for c, column := range group.Columns {
			sizes[int(footer.Schema.Column(c).SchemaNode().FieldID())] += column.MetaData.TotalCompressedSize
		}
	}
	return sizes
}
