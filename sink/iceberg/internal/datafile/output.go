package datafile

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/index"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/layout"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/manifest"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/store"
)

// A file ends at whichever comes first. The limit on rows bounds the time for which a compaction holds up commits.
const (
	MaxFileRows  = 2_000_000
	maxFileBytes = 384 << 20 // before compression
	maxOpenFiles = 8
)

// Output spreads rows over the files of their partitions, in bounded memory however many partitions there are.
// It touches only local disk.
type Output struct {
	drafts      *store.Drafts
	layout      *layout.Layout
	partitioner layout.Partitioner
	encoding    Encoding
	newPath     func() string
	spill       spill

	pieces []rows.Piece // not yet handed to a writer or to the spill
	size   int64
	open   map[string]*target // by partition key
	done   []iceberg.DataFile

	key    []byte
	places []index.Location
}

// target is a file that is being filled. Its rows are those in the writer, then the spilled, then the picked.
type target struct {
	key     string
	place   Place
	id      uint64
	rows    uint32
	bytes   int64
	waiting int64 // bytes spilled or picked
	writer  *Writer
	spilled []segment
	picks   []rows.Pick
}

// NewOutput returns an output for pieces that have the layout's fields as their columns.
func NewOutput(drafts *store.Drafts, l *layout.Layout, encoding Encoding, scratch string, newPath func() string) (*Output, error) {
	partitioner, err := l.Partitioner()
	return &Output{drafts: drafts, layout: l, partitioner: partitioner, encoding: encoding, newPath: newPath,
		spill: spill{scratch: scratch, fields: l.Fields}, open: map[string]*target{}}, err
}

// Append adds rows, and returns their locations, which are valid until the next call.
func (o *Output) Append(selected rows.Selection) ([]index.Location, error) {
	if len(selected.Picks) == 0 {
		return nil, nil
	}
	size := selected.Size()
	for _, piece := range selected.Pieces {
		piece.CountNulls()
	}
	rowSize := size/int64(len(selected.Picks)) + 1
	o.places = slices.Grow(o.places[:0], len(selected.Picks))
	var t, before *target // rows mostly go where one of the last two went
	for _, pick := range selected.Picks {
		columns := selected.Pieces[pick.Source].Columns
		o.key = o.partitioner.AppendKey(o.key[:0], columns, int(pick.Row))
		if !t.has(o.key) {
			if t, before = before, t; !t.has(o.key) {
				t = o.target(columns, int(pick.Row))
			}
		}
		o.places = append(o.places, index.Location{File: t.id, Row: t.rows})
		t.rows, t.bytes = t.rows+1, t.bytes+rowSize
		if len(o.partitioner) > 0 {
			t.picks, t.waiting = append(t.picks, rows.Pick{Source: int32(len(o.pieces)) + pick.Source, Row: pick.Row}), t.waiting+rowSize
		}
	}
	if len(o.partitioner) == 0 {
		if err := o.writerOf(t).appendSelected(selected); err != nil || !t.full() {
			return o.places, err
		}
		return o.places, o.close(t)
	}
	o.pieces = append(o.pieces, selected.Pieces...)
	if o.size += size; o.size < o.encoding.GroupSize {
		return o.places, nil
	}
	return o.places, o.release()
}

func (t *target) has(key []byte) bool { return t != nil && t.key == string(key) }

func (t *target) full() bool { return t.rows >= MaxFileRows || t.bytes >= maxFileBytes }

func (o *Output) target(columns []arrow.Array, row int) *target {
	t := o.open[string(o.key)]
	if t == nil {
		path := o.newPath()
		t = &target{key: string(o.key), id: manifest.FileID(path), place: Place{path, o.layout.Spec, o.partitioner.Of(columns, row)}}
		o.open[t.key] = t
	}
	return t
}

func (o *Output) writerOf(t *target) *Writer {
	if t.writer == nil {
		t.writer = NewWriter(o.drafts, t.place, o.layout.Fields, o.encoding)
	}
	return t.writer
}

// release frees the pieces. A partition's rows wait in the spill until they are enough for a row group.
func (o *Output) release() error {
	for _, t := range o.open {
		if t.writer == nil {
			continue
		}
		if err := t.writer.encoder.Wait(); err != nil { // it holds on to the pieces of the last time
			return err
		}
	}
	for _, t := range o.open {
		var err error
		switch {
		case t.full():
			err = o.close(t)
		case t.waiting >= o.encoding.GroupSize/3 && (t.writer != nil || o.mayOpen()):
			err = o.drain(t)
		case len(t.picks) > 0:
			var s segment
			s, err = o.spill.write(rows.Take(o.pieces, t.picks))
			t.spilled, t.picks = append(t.spilled, s), nil
		}
		if err != nil {
			return err
		}
	}
	o.pieces, o.size = nil, 0
	return nil
}

func (o *Output) mayOpen() bool {
	count := 0
	for _, t := range o.open {
		if t.writer != nil {
			count++
		}
	}
	return count < maxOpenFiles
}

func (o *Output) drain(t *target) error {
	w := o.writerOf(t)
	for _, s := range t.spilled {
		piece, err := o.spill.read(s)
		if err != nil {
			return err
		}
		if err := w.Append(piece); err != nil {
			return err
		}
	}
	end := w.endGroup
	if len(t.spilled) > 0 { // or each open file might hold rows of its own in memory
		end = w.Flush
	}
	if len(t.picks) > 0 {
		w.pending.Add(rows.Selection{Pieces: o.pieces, Picks: t.picks})
		w.pendingSize += o.size
	}
	t.spilled, t.picks, t.waiting = nil, nil, 0
	return end()
}

func (o *Output) close(t *target) error {
	if err := o.drain(t); err != nil {
		return err
	}
	file, err := t.writer.Close()
	if err != nil {
		return err
	}
	o.done = append(o.done, file)
	delete(o.open, t.key)
	return nil
}

// Readable ends a file if it is still being filled, and returns it. It returns nil for a file that is not this output's.
func (o *Output) Readable(id uint64) (*manifest.File, error) {
	for _, t := range o.open {
		if t.id == id {
			if err := o.close(t); err != nil {
				return nil, err
			}
		}
	}
	for _, file := range slices.Backward(o.done) {
		if manifest.FileID(file.FilePath()) == id {
			return manifest.Describe(file), nil
		}
	}
	return nil, nil
}

// AllReadable is Readable for every file so far.
func (o *Output) AllReadable() (files []*manifest.File, err error) {
	err = o.closeAll()
	for _, file := range o.done {
		files = append(files, manifest.Describe(file))
	}
	return files, err
}

func (o *Output) closeAll() error {
	for _, t := range o.open {
		if err := o.close(t); err != nil {
			return err
		}
	}
	return nil
}

// Close ends all files, and describes them.
func (o *Output) Close() ([]iceberg.DataFile, error) {
	defer o.Abort()
	if err := o.closeAll(); err != nil {
		return nil, err
	}
	return o.done, nil
}

// Abort releases the output. The drafts stay, for their set to discard.
func (o *Output) Abort() {
	for _, t := range o.open {
		if t.writer != nil {
			t.writer.Abort()
		}
	}
	o.pieces = nil
	o.spill.close()
}
