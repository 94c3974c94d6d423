package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"slices"

	"github.com/tailwater-cdc/tailwater/internal/base/rows"
)

const blockSize = 64 << 10

// run is a scratch file of sorted entries. It does not outlive the process, so it has no format version.
type run struct {
	path   string
	blocks []block
}

// block holds all the entries of its keys.
type block struct {
	first  []byte
	offset int64
	length int
}

// digestFollows is set above the row.
const digestFollows = 1 << 32

// usualLocationSize is about what an entry of a page takes beyond its key.
const usualLocationSize = 7

func appendLocation(buffer []byte, at Location) []byte {
	return appendRow(binary.LittleEndian.AppendUint64(buffer, at.File), at)
}

// appendRow appends all of a location but its file.
func appendRow(buffer []byte, at Location) []byte {
	if at.Digest == 0 {
		return binary.AppendUvarint(buffer, uint64(at.Row))
	}
	return binary.LittleEndian.AppendUint64(binary.AppendUvarint(buffer, digestFollows|uint64(at.Row)), at.Digest)
}

func cutRow(buffer []byte) (Location, []byte) {
	row, n := binary.Uvarint(buffer)
	at, rest := Location{Row: uint32(row)}, buffer[n:]
	if row&digestFollows != 0 {
		at.Digest, rest = binary.LittleEndian.Uint64(rest), rest[8:]
	}
	return at, rest
}

func appendKey(buffer, key []byte) []byte {
	return append(binary.AppendUvarint(buffer, uint64(len(key))), key...)
}

func cutKey(buffer []byte) (key, rest []byte) {
	length, n := binary.Uvarint(buffer)
	return buffer[n : n+int(length)], buffer[n+int(length):]
}

func cutEntry(buffer []byte) (key []byte, at Location, rest []byte) {
	key, buffer = cutKey(buffer)
	at, rest = cutRow(buffer[8:])
	at.File = binary.LittleEndian.Uint64(buffer)
	return key, at, rest
}

func writeRun(scratch string, fill func(add func(key []byte, at Location) error) error) (*run, error) {
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(scratch, "keys-")
	if err != nil {
		return nil, err
	}
	r := &run{path: file.Name()}
	var buffer, previous []byte
	var offset int64
	endBlock := func() error {
		if len(buffer) == 0 {
			return nil
		}
		first, _, _ := cutEntry(buffer)
		r.blocks = append(r.blocks, block{slices.Clone(first), offset, len(buffer)})
		offset += int64(len(buffer))
		_, err := file.Write(buffer)
		buffer = buffer[:0]
		return err
	}
	err = fill(func(key []byte, at Location) error {
		if len(buffer) >= blockSize && !bytes.Equal(key, previous) {
			if err := endBlock(); err != nil {
				return err
			}
		}
		buffer = appendKey(buffer, key)
		previous = buffer[len(buffer)-len(key):]
		buffer = appendLocation(buffer, at)
		return nil
	})
	if err = errors.Join(err, endBlock(), file.Close()); err != nil {
		r.remove()
		return nil, err
	}
	return r, nil
}

func (r *run) remove() { _ = os.Remove(r.path) }

func (r *run) find(keys *rows.Keys, found func(int32, Location)) error {
	c := runCursor{run: r}
	defer c.close()
	var i int32
	for n, b := range r.blocks {
		if i = keys.Search(i, b.first); int(i) == keys.Len() {
			break
		}
		if n+1 < len(r.blocks) && bytes.Compare(keys.At(i), r.blocks[n+1].first) >= 0 {
			continue
		}
		if err := c.load(n); err != nil {
			return err
		}
		for len(c.unread) > 0 && int(i) < keys.Len() {
			key, at, rest := cutEntry(c.unread)
			switch order := bytes.Compare(key, keys.At(i)); {
			case order > 0:
				i = keys.Search(i+1, key)
				continue
			case order == 0:
				found(i, at)
			}
			c.unread = rest
		}
	}
	return nil
}

type runCursor struct {
	run            *run
	file           *os.File
	nextBlock      int
	buffer, unread []byte
}

func (c *runCursor) load(n int) (err error) {
	if c.file == nil {
		if c.file, err = os.Open(c.run.path); err != nil {
			return err
		}
	}
	b := c.run.blocks[n]
	c.buffer = slices.Grow(c.buffer[:0], b.length)[:b.length]
	_, err = c.file.ReadAt(c.buffer, b.offset)
	c.unread, c.nextBlock = c.buffer, n+1
	return err
}

func (c *runCursor) next() (key []byte, at Location, ok bool, err error) {
	if len(c.unread) == 0 {
		if c.nextBlock == len(c.run.blocks) {
			return nil, at, false, nil
		}
		if err := c.load(c.nextBlock); err != nil {
			return nil, at, false, err
		}
	}
	key, at, c.unread = cutEntry(c.unread)
	return key, at, true, nil
}

func (c *runCursor) close() {
	if c.file != nil {
		_ = c.file.Close()
	}
	*c = runCursor{}
}
