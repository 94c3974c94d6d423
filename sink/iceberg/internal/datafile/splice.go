package datafile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/iceberg-go"

	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/layout"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/store"
)

// Splice makes a file with the rows of another in the same positions, of which only some columns are written anew. The
// others are copied as they are stored, without being decoded.
//
// The new columns go to a scratch file first. They may outgrow memory within one of the old row groups, so their pages
// use no dictionary, which lets several row groups of the scratch file be joined into one.
type Splice struct {
	// Fresh lists the columns that Append must be given.
	Fresh []int

	old     iceberg.DataFile
	oldIDs  []int // for each field the old file's field that it is copied from, or 0
	source  store.File
	stored  *reader
	fields  []layout.Field
	footer  *metadata.FileMetaData // of the new file
	scratch *store.Drafts
	writer  *Writer

	groupsEnded int
	groupRows   int64
}

// NewSplice copies each field for which oldIDs names one of the old file's that is stored in the same way.
func NewSplice(ctx context.Context, from *store.Store, old iceberg.DataFile, fields []layout.Field, oldIDs []int, scratch string, encoding Encoding) (*Splice, error) {
	footer, err := emptyFooter(fields)
	if err = errors.Join(err, os.MkdirAll(scratch, 0o700)); err != nil {
		return nil, err
	}
	source, err := from.Open(ctx, old.FilePath(), old.FileSizeBytes())
	if err != nil {
		return nil, err
	}
	s := &Splice{old: old, oldIDs: slices.Clone(oldIDs), source: source, stored: newReader(old.FilePath(), source), fields: fields,
		footer: footer, scratch: from.Drafts()}
	if err := s.stored.open(old.FileSizeBytes()); err != nil {
		_ = source.Close()
		return nil, s.stored.failed(ctx, err)
	}
	var fresh []layout.Field
	for c, field := range fields {
		leaf, ok := s.stored.leafOf[oldIDs[c]]
		if !ok || !storedAlike(s.stored.file.MetaData().Schema.Column(leaf), footer.Schema.Column(c)) {
			s.oldIDs[c], s.Fresh, fresh = 0, append(s.Fresh, c), append(fresh, field)
		}
	}
	encoding.Overlap, encoding.scratch = false, true
	s.writer = NewWriter(s.scratch, Place{Path: filepath.Join(scratch, "columns-"+rand.Text()), Spec: iceberg.NewPartitionSpec()}, fresh, encoding)
	return s, nil
}

func emptyFooter(fields []layout.Field) (*metadata.FileMetaData, error) {
	footer, err := newFooter(fields, Encoding{})
	if err != nil {
		return nil, err
	}
	return footer.Finish()
}

func storedAlike(a, b *parquetschema.Column) bool {
	return a.PhysicalType() == b.PhysicalType() && a.TypeLength() == b.TypeLength() && a.LogicalType().Equals(b.LogicalType()) &&
		a.MaxDefinitionLevel() == b.MaxDefinitionLevel() && a.MaxRepetitionLevel() == b.MaxRepetitionLevel()
}

// Append takes the next rows, deleted ones too. A piece must lie within one old row group, as those of Read do.
func (s *Splice) Append(piece rows.Piece) error {
	fresh := rows.Piece{Len: piece.Len, Columns: make([]arrow.Array, len(s.Fresh))}
	for n, c := range s.Fresh {
		fresh.Columns[n] = piece.Columns[c]
	}
	if err := s.writer.Append(fresh); err != nil {
		return err
	}
	groups := s.stored.file.MetaData().RowGroups
	for groups[s.groupsEnded].NumRows == 0 {
		s.groupsEnded++
	}
	if s.groupRows += int64(piece.Len); s.groupRows < groups[s.groupsEnded].NumRows {
		return nil
	}
	s.groupsEnded, s.groupRows = s.groupsEnded+1, 0
	return s.writer.Flush()
}

// Finish writes the file, and describes it.
func (s *Splice) Finish(ctx context.Context, drafts *store.Drafts, place Place) (iceberg.DataFile, error) {
	if place.Spec.IsUnpartitioned() {
		place.Partition = nil
	}
	fresh, err := s.writer.Close()
	if err != nil {
		return nil, err
	}
	if fresh.Count() != s.old.Count() {
		return nil, store.Damaged(s.old.FilePath(), errors.New("it has other rows than its manifest says"))
	}
	file, err := drafts.Create(place.Path)
	if err != nil {
		return nil, err
	}
	size, err := s.assemble(ctx, file)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("write %s: %w", place.Path, err)
	}
	entry, err := iceberg.NewDataFileBuilder(place.Spec, iceberg.EntryContentData, place.Path, iceberg.ParquetFile, place.Partition,
		nil, nil, fresh.Count(), size)
	if err != nil {
		return nil, err
	}
	return entry.ColumnSizes(columnSizes(s.footer)).
		ValueCounts(statistic(s, fresh, iceberg.DataFile.ValueCounts)).
		NullValueCounts(statistic(s, fresh, iceberg.DataFile.NullValueCounts)).
		NaNValueCounts(statistic(s, fresh, iceberg.DataFile.NaNValueCounts)).
		LowerBoundValues(statistic(s, fresh, iceberg.DataFile.LowerBoundValues)).
		UpperBoundValues(statistic(s, fresh, iceberg.DataFile.UpperBoundValues)).Build(), nil
}

// statistic takes each field's figure from the file that its values come from.
func statistic[T int64 | []byte](s *Splice, fresh iceberg.DataFile, of func(iceberg.DataFile) map[int]T) map[int]T {
	old, figures := of(s.old), map[int]T{}
	maps.Copy(figures, of(fresh))
	for c, field := range s.fields {
		if figure, ok := old[s.oldIDs[c]]; ok {
			figures[field.ID] = figure
		}
	}
	return figures
}

// Close releases the splice. A finished file's draft stays.
func (s *Splice) Close() {
	s.writer.Abort()
	s.scratch.Discard(context.Background())
	_ = s.source.Close()
}
