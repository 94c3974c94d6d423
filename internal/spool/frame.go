package spool

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/schema"
)

const frameVersion = 1

// frameHeader precedes a JSON description and an Arrow IPC stream, in little-endian order.
type frameHeader struct {
	Checksum    uint32 // CRC-32C of the rest of the frame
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
}

type vectorDescription struct {
	ID          schema.ColumnID `json:"id"`
	Type        schema.Type     `json:"type"`
	Unchanged   []int32         `json:"unchanged,omitempty"`
	Substituted []int32         `json:"substituted,omitempty"`
	Edges       []int64         `json:"edges,omitempty"`
}

func checksum(frame []byte) uint32 {
	return crc32.Checksum(frame[4:], crc32.MakeTable(crc32.Castagnoli))
}

func encodeFrame(into []byte, entry Entry) ([]byte, error) {
	d := description{Truncate: entry.Batch.Truncate, Ops: entry.Batch.Ops}
	for _, run := range entry.Runs {
		d.Places, d.Starts = append(d.Places, run.Place), append(d.Starts, run.Start)
	}
	var fields []arrow.Field
	var columns []arrow.Array
	for i, v := range entry.Batch.Vectors {
		d.Vectors = append(d.Vectors, vectorDescription{v.ID, v.Type, v.Unchanged, v.Substituted, v.Edges})
		fields = append(fields, arrow.Field{Name: strconv.Itoa(i), Type: v.Values.DataType(), Nullable: true})
		columns = append(columns, v.Values)
	}
	out := bytes.NewBuffer(append(into, make([]byte, headerBytes)...))
	if err := json.NewEncoder(out).Encode(d); err != nil {
		return nil, err
	}
	described := out.Len()
	if len(columns) > 0 {
		layout := arrow.NewSchema(fields, nil)
		writer := ipc.NewWriter(out, ipc.WithSchema(layout))
		if err := writer.Write(array.NewRecordBatch(layout, columns, int64(entry.Batch.Len()))); err != nil {
			return nil, err
		}
		if err := writer.Close(); err != nil {
			return nil, err
		}
	}
	frame := out.Bytes()
	header := frameHeader{Version: frameVersion, First: entry.Runs[0].Place, Last: last(entry),
		Description: uint32(described - headerBytes), Values: uint32(len(frame) - described)}
	if _, err := binary.Encode(frame, binary.LittleEndian, header); err != nil {
		return nil, err
	}
	binary.LittleEndian.PutUint32(frame, checksum(frame))
	return frame, nil
}

type frameReader struct {
	in    *bufio.Reader
	left  int64
	frame []byte
}

// next reads a frame, and decodes it if it may hold a transaction from one place up to another.
func (r *frameReader) next(from, to uint64) (entry Entry, wanted bool, err error) {
	var header frameHeader
	start, err := r.in.Peek(headerBytes)
	if err == nil {
		_, err = binary.Decode(start, binary.LittleEndian, &header)
	}
	length := headerBytes + int64(header.Description) + int64(header.Values)
	if err != nil || length > r.left {
		return entry, false, ErrLost
	}
	if int64(cap(r.frame)) < length {
		r.frame = make([]byte, length)
	}
	frame := r.frame[:length]
	if _, err := io.ReadFull(r.in, frame); err != nil || checksum(frame) != header.Checksum {
		return entry, false, ErrLost
	}
	r.left -= length
	if header.Version != frameVersion {
		return entry, false, fmt.Errorf("the spool has format version %d, and this release reads %d; run the newer release that wrote it",
			header.Version, frameVersion)
	}
	if header.Last < from || header.First >= to {
		return entry, false, nil
	}
	described := headerBytes + int(header.Description)
	entry, err = decodeEntry(frame[headerBytes:described], frame[described:])
	return entry, err == nil, err
}

func decodeEntry(described, values []byte) (Entry, error) {
	var d description
	if err := json.Unmarshal(described, &d); err != nil || len(d.Places) == 0 || len(d.Places) != len(d.Starts) {
		return Entry{}, ErrLost
	}
	entry := Entry{Batch: cdc.Batch{Truncate: d.Truncate, Ops: d.Ops}}
	for i, place := range d.Places {
		entry.Runs = append(entry.Runs, Run{place, d.Starts[i]})
	}
	if len(d.Vectors) == 0 {
		return entry, nil
	}
	// The reader copies into memory of Go's heap, and is not released, so that the record outlives it.
	reader, err := ipc.NewReader(bytes.NewReader(values))
	if err != nil || !reader.Next() || int(reader.RecordBatch().NumCols()) != len(d.Vectors) {
		return Entry{}, ErrLost
	}
	for i, v := range d.Vectors {
		entry.Batch.Vectors = append(entry.Batch.Vectors, cdc.Vector{ID: v.ID, Type: v.Type,
			Values: reader.RecordBatch().Column(i), Unchanged: v.Unchanged, Substituted: v.Substituted, Edges: v.Edges})
	}
	return entry, nil
}
