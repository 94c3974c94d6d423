package spool

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/schema"
)

const frameVersion = 1

// frameHeader precedes a JSON description and an Arrow IPC stream, in little-endian order.
type frameHeader struct {
	Checksum    uint32 // CRC-32C of what follows the header, and then of the rest of the header
	Version     uint32
	First, Last uint64
	Description uint32 // bytes
	Values      uint32 // bytes
}

const headerBytes = 32

type description struct {
	Truncate bool                `json:"truncate,omitempty"`
	Ops      []cdc.Op            `json:"ops,omitempty"`
	Places   []uint64            `json:"places"`
	Starts   []int               `json:"starts"`
	Vectors  []vectorDescription `json:"vectors,omitempty"`
	Times    []int64             `json:"times,omitempty"` // one for each place, or none
	Rekeyed  []int32             `json:"rekeyed,omitempty"`
	Evicted  []int32             `json:"evicted,omitempty"`

	WholeDeletes bool `json:"whole_deletes,omitempty"`
}

type vectorDescription struct {
	ID          schema.ColumnID `json:"id"`
	Type        schema.Type     `json:"type"`
	Unchanged   []int32         `json:"unchanged,omitempty"`
	Substituted []int32         `json:"substituted,omitempty"`
	Oversized   []int32         `json:"oversized,omitempty"`
	Edges       []int64         `json:"edges,omitempty"`
}

// A frame is written through a buffer of this size, so that a large value is never copied in memory.
const bufferBytes = 64 << 10

// tally measures the bytes that are written to it.
type tally struct {
	length   int64
	checksum uint32
}

func (t *tally) Write(data []byte) (int, error) {
	t.length, t.checksum = t.length+int64(len(data)), crc32.Update(t.checksum, crc32.MakeTable(crc32.Castagnoli), data)
	return len(data), nil
}

// seal is the checksum of a frame with this header.
func (t tally) seal(header []byte) uint32 {
	_, _ = t.Write(header[4:headerBytes])
	return t.checksum
}

// writeFrame writes an entry at an offset, through the buffer, and returns the frame's length.
func writeFrame(file io.WriterAt, at int64, buffer *bufio.Writer, entry Entry) (int64, error) {
	buffer.Reset(io.NewOffsetWriter(file, at+headerBytes))
	var body tally
	out := io.MultiWriter(&body, buffer)
	if err := json.NewEncoder(out).Encode(describe(entry)); err != nil {
		return 0, err
	}
	described := body.length
	if err := writeValues(out, entry.Batch); err != nil {
		return 0, err
	}
	if err := buffer.Flush(); err != nil {
		return 0, err
	}
	header, err := binary.Append(nil, binary.LittleEndian, frameHeader{Version: frameVersion, First: entry.Runs[0].Place, Last: last(entry),
		Description: uint32(described), Values: uint32(body.length - described)})
	if err != nil {
		return 0, err
	}
	binary.LittleEndian.PutUint32(header, body.seal(header))
	_, err = file.WriteAt(header, at)
	return headerBytes + body.length, err
}

func describe(entry Entry) description {
	d := description{Truncate: entry.Batch.Truncate, Ops: entry.Batch.Ops, Rekeyed: entry.Batch.Rekeyed, Evicted: entry.Evicted,
		WholeDeletes: entry.Batch.WholeDeletes}
	timed := slices.ContainsFunc(entry.Runs, func(run Run) bool { return run.At != 0 })
	for _, run := range entry.Runs {
		if timed {
			d.Times = append(d.Times, run.At)
		}
		d.Places, d.Starts = append(d.Places, run.Place), append(d.Starts, run.Start)
	}
	for _, v := range entry.Batch.Vectors {
		d.Vectors = append(d.Vectors, vectorDescription{v.ID, v.Type, v.Unchanged, v.Substituted, v.Oversized, v.Edges})
	}
	return d
}

func writeValues(out io.Writer, batch cdc.Batch) error {
	if len(batch.Vectors) == 0 {
		return nil
	}
	fields, columns := make([]arrow.Field, len(batch.Vectors)), make([]arrow.Array, len(batch.Vectors))
	for i, v := range batch.Vectors {
		fields[i], columns[i] = arrow.Field{Name: strconv.Itoa(i), Type: v.Values.DataType(), Nullable: true}, v.Values
	}
	layout := arrow.NewSchema(fields, nil)
	writer := ipc.NewWriter(out, ipc.WithSchema(layout))
	if err := writer.Write(array.NewRecordBatch(layout, columns, int64(batch.Len()))); err != nil {
		return err
	}
	return writer.Close()
}

type frameReader struct {
	file    io.ReaderAt
	at, end int64
	room    func(size int) []byte // for the values of a frame
}

func (r *frameReader) more() bool { return r.at < r.end }

// next checks a frame, and then decodes it if it may hold a transaction from one place up to another.
func (r *frameReader) next(from, to uint64) (entry Entry, wanted bool, err error) {
	var header frameHeader
	raw := make([]byte, headerBytes)
	if _, err = r.file.ReadAt(raw, r.at); err == nil {
		_, err = binary.Decode(raw, binary.LittleEndian, &header)
	}
	start, length := r.at+headerBytes, int64(header.Description)+int64(header.Values)
	if err != nil || start+length > r.end {
		return entry, false, ErrLost
	}
	var body tally
	var described, values []byte
	content := io.NewSectionReader(r.file, start, length)
	if wanted = header.Last >= from && header.First < to; wanted {
		described, values = make([]byte, header.Description), r.room(int(header.Values))
		if _, err = io.ReadFull(content, described); err == nil {
			_, err = io.ReadFull(content, values)
		}
		_, _ = body.Write(described)
		_, _ = body.Write(values)
	} else {
		_, err = io.Copy(&body, content)
	}
	if err != nil || body.length != length || body.seal(raw) != header.Checksum {
		return entry, false, ErrLost
	}
	r.at = start + length
	if header.Version != frameVersion {
		return entry, false, fmt.Errorf("the spool has format version %d, and this release reads %d; run the newer release that wrote it",
			header.Version, frameVersion)
	}
	if header.First >= to { // and so is that of every later frame
		r.at = r.end
	}
	if !wanted {
		return entry, false, nil
	}
	entry, err = decodeEntry(described, values)
	return entry, err == nil, err
}

// sound reports whether every row that the description names is one of its rows.
func (d description) sound() bool {
	outside := func(row int32) bool { return row < 0 || int(row) >= len(d.Ops) }
	return len(d.Places) > 0 && len(d.Places) == len(d.Starts) && slices.IsSorted(d.Starts) &&
		d.Starts[0] >= 0 && d.Starts[len(d.Starts)-1] <= len(d.Ops) &&
		(d.Times == nil || len(d.Times) == len(d.Places)) && !slices.ContainsFunc(slices.Concat(d.Rekeyed, d.Evicted), outside) &&
		!slices.ContainsFunc(d.Vectors, func(v vectorDescription) bool {
			return slices.ContainsFunc(slices.Concat(v.Unchanged, v.Substituted, v.Oversized), outside)
		})
}

func decodeEntry(described []byte, values []byte) (Entry, error) {
	var d description
	if err := json.Unmarshal(described, &d); err != nil || !d.sound() {
		return Entry{}, ErrLost
	}
	entry := Entry{Batch: cdc.Batch{Truncate: d.Truncate, Ops: d.Ops, Rekeyed: d.Rekeyed, WholeDeletes: d.WholeDeletes}, Evicted: d.Evicted}
	for i, place := range d.Places {
		entry.Runs = append(entry.Runs, Run{Place: place, Start: d.Starts[i]})
		if d.Times != nil {
			entry.Runs[i].At = d.Times[i]
		}
	}
	if len(d.Vectors) == 0 {
		return entry, nil
	}
	reader, err := ipc.NewReaderFromMessageReader(&messages{values}) // it is not released, so that the record outlives it
	if err != nil || !reader.Next() {
		return Entry{}, ErrLost
	}
	record := reader.RecordBatch()
	if int(record.NumCols()) != len(d.Vectors) || int(record.NumRows()) != len(d.Ops) {
		return Entry{}, ErrLost
	}
	for i, v := range d.Vectors {
		entry.Batch.Vectors = append(entry.Batch.Vectors, cdc.Vector{ID: v.ID, Type: v.Type, Values: record.Column(i),
			Unchanged: v.Unchanged, Substituted: v.Substituted, Oversized: v.Oversized, Edges: v.Edges})
	}
	return entry, nil
}

// messages reads an IPC stream that is in memory. Unlike arrow-go's reader, it leaves the values where they are.
type messages struct{ stream []byte }

func (m *messages) Message() (*ipc.Message, error) {
	const prefix = 8 // a marker, and the length of the metadata
	if len(m.stream) < prefix {
		return nil, io.ErrUnexpectedEOF
	}
	end := prefix + int64(binary.LittleEndian.Uint32(m.stream[4:]))
	if end == prefix || end > int64(len(m.stream)) {
		return nil, io.EOF
	}
	message := ipc.NewMessage(memory.NewBufferBytes(m.stream[prefix:end]), memory.NewBufferBytes(m.stream[end:]))
	m.stream = m.stream[min(end+message.BodyLen(), int64(len(m.stream))):]
	return message, nil
}

func (*messages) Retain()  {}
func (*messages) Release() {}
