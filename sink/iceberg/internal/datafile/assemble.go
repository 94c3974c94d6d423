package datafile

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
)

const copyBuffer = 4 << 20 // each is one request to an object store

// assembly is a Parquet file that is put together from the pages of others.
type assembly struct {
	to     io.Writer
	size   int64
	buffer []byte
}

func (a *assembly) Write(content []byte) (int, error) {
	n, err := a.to.Write(content)
	a.size += int64(n)
	return n, err
}

// copy appends a part of a file. It passes a failure to read through blame.
func (a *assembly) copy(from io.ReaderAt, offset, length int64, blame func(error) error) error {
	for end := offset + length; offset < end; {
		part := a.buffer[:min(int64(len(a.buffer)), end-offset)]
		if n, err := from.ReadAt(part, offset); n < len(part) {
			return blame(cmp.Or(err, io.ErrUnexpectedEOF))
		}
		if _, err := a.Write(part); err != nil {
			return err
		}
		offset += int64(len(part))
	}
	return nil
}

// firstPage is where a column chunk begins.
func firstPage(data int64, dictionary *int64) int64 {
	if dictionary != nil && *dictionary > 0 {
		return min(data, *dictionary)
	}
	return data
}

// assemble writes the old file's row groups with the new columns, and returns the size. It edits the footers of the
// old file and of the scratch file in place, since arrow-go does not export the types of their parts.
func (s *Splice) assemble(ctx context.Context, to io.Writer) (int64, error) {
	scratch, err := os.Open(s.writer.place.Path)
	if err != nil {
		return 0, err
	}
	defer scratch.Close()
	a := &assembly{to: to, buffer: make([]byte, min(copyBuffer, s.old.FileSizeBytes()))}
	if _, err := a.Write([]byte(parquetMagic)); err != nil {
		return 0, err
	}
	unused := s.writer.footer.RowGroups
	for _, group := range s.stored.file.MetaData().RowGroups {
		count := 0
		for rows := int64(0); rows < group.NumRows; count++ {
			rows += unused[count].NumRows
		}
		if count == 0 {
			continue
		}
		parts, old, start := unused[:count], group.Columns, a.size
		unused, group.Columns, group.TotalByteSize = unused[count:], nil, 0
		for c := range s.fields {
			from, blame := io.ReaderAt(scratch), func(err error) error { return err }
			chunks := old[:0:0]
			if n := slices.Index(s.Fresh, c); n >= 0 {
				for _, part := range parts {
					chunks = append(chunks, part.Columns[n])
				}
			} else {
				from, blame = s.stored.source, func(err error) error { return s.stored.failed(ctx, err) }
				chunks = append(chunks, old[s.stored.leafOf[s.oldIDs[c]]])
			}
			chunk, at := chunks[0], a.size
			for _, part := range chunks {
				m := part.MetaData
				if err := a.copy(from, firstPage(m.DataPageOffset, m.DictionaryPageOffset), m.TotalCompressedSize, blame); err != nil {
					return 0, err
				}
			}
			m := chunk.MetaData
			m.DataPageOffset += at - firstPage(m.DataPageOffset, m.DictionaryPageOffset)
			if m.DictionaryPageOffset = nil; m.DataPageOffset > at {
				m.DictionaryPageOffset = &at
			}
			for _, part := range chunks[1:] {
				m.NumValues += part.MetaData.NumValues
				m.TotalUncompressedSize += part.MetaData.TotalUncompressedSize
				m.Statistics, m.EncodingStats, m.SizeStatistics = nil, nil, nil
			}
			m.TotalCompressedSize, m.PathInSchema = a.size-at, s.footer.Schema.Column(c).ColumnPath()
			chunk.FileOffset = 0 // as the format asks of new writers
			group.Columns, group.TotalByteSize = append(group.Columns, chunk), group.TotalByteSize+m.TotalUncompressedSize
		}
		group.FileOffset, group.TotalCompressedSize, group.SortingColumns, group.Ordinal = &start, new(a.size-start), nil, nil
		s.footer.RowGroups, s.footer.NumRows = append(s.footer.RowGroups, group), s.footer.NumRows+group.NumRows
		if err := ctx.Err(); err != nil {
			return 0, err
		}
	}
	err = writeFooter(ctx, a, s.footer)
	return a.size, err
}
