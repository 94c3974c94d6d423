package datafile

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/layout"
)

const (
	parquetMagic     = "PAR1"
	compressionLevel = 1
	// Linux caches a larger write in a larger block of memory. A virtual machine may have handed its free ones back to its
	// host, and then that takes ten times as long.
	writeSize = 16 << 10
)

// parquetFile is a Parquet file that is being written.
type parquetFile struct {
	fields   []layout.Field
	encoding Encoding
	to       countingWriter
	footer   *metadata.FileMetaDataBuilder
	groups   int16
}

type countingWriter struct {
	*bufio.Writer
	written int64
}

func (c *countingWriter) Write(data []byte) (int, error) {
	n, err := c.Writer.Write(data)
	c.written += int64(n)
	return n, err
}

func (c *countingWriter) Tell() int64 { return c.written }

func fieldID(id int) arrow.Metadata {
	return arrow.NewMetadata([]string{"PARQUET:field_id"}, []string{strconv.Itoa(id)})
}

func newFooter(fields []layout.Field, encoding Encoding) (*metadata.FileMetaDataBuilder, error) {
	properties := parquet.NewWriterProperties(parquet.WithCompression(encoding.Codec), parquet.WithStoreDecimalAsInteger(true),
		parquet.WithRootRepetition(parquet.Repetitions.Required))
	columns := make([]arrow.Field, len(fields))
	for c, field := range fields {
		typ := cdc.ArrowType(field.Type.Element())
		if field.Type.List {
			typ = arrow.ListOfField(arrow.Field{Name: "element", Type: typ, Nullable: true, Metadata: fieldID(field.ElementID)})
		}
		columns[c] = arrow.Field{Name: field.Name, Type: typ, Nullable: !field.Required, Metadata: fieldID(field.ID)}
	}
	stored, err := pqarrow.ToParquet(arrow.NewSchema(columns, nil), properties, pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	return metadata.NewFileMetadataBuilder(stored, properties, nil), nil
}

func newParquetFile(to io.Writer, fields []layout.Field, encoding Encoding) (f *parquetFile, err error) {
	f = &parquetFile{fields: fields, encoding: encoding, to: countingWriter{Writer: bufio.NewWriterSize(to, writeSize)}}
	if f.footer, err = newFooter(fields, encoding); err == nil {
		_, err = f.to.Write([]byte(parquetMagic))
	}
	return f, err
}

var pageBuffers = sync.Pool{New: func() any { return new(buffers) }}

// writeGroup writes one row group, and widens each column's bounds.
func (f *parquetFile) writeGroup(group rows.Selection, whole []bounds) error {
	scratch := pageBuffers.Get().(*buffers)
	defer func() {
		if scratch.page.Cap() <= maxPooledPage {
			pageBuffers.Put(scratch)
		}
	}()
	described := f.footer.AppendRowGroup()
	described.SetNumRows(len(group.Picks))
	for c, field := range f.fields {
		stored := described.NextColumnChunk()
		pages, err := file.NewPageWriter(&f.to, f.encoding.Codec, compressionLevel, stored, f.groups, int16(c), memory.DefaultAllocator, false, nil, nil)
		if err != nil {
			return err
		}
		chunk := newColumnChunk(field, stored, pages, rows.Column(group.Pieces, c), scratch)
		if err := chunk.write(group.Picks, !f.encoding.scratch); err != nil {
			return fmt.Errorf("column %q: %w", field.Name, err)
		}
		whole[c].include(chunk.bounds)
	}
	f.groups++
	return described.Finish(0, f.groups-1)
}

func (f *parquetFile) close() (*metadata.FileMetaData, error) {
	footer, err := f.footer.Finish()
	if err == nil {
		err = writeFooter(context.Background(), &f.to, footer)
	}
	if err != nil {
		return nil, err
	}
	return footer, f.to.Flush()
}

func writeFooter(ctx context.Context, to io.Writer, footer *metadata.FileMetaData) error {
	content, err := footer.Serialize(ctx)
	if err == nil {
		_, err = to.Write(append(binary.LittleEndian.AppendUint32(content, uint32(len(content))), parquetMagic...))
	}
	return err
}
