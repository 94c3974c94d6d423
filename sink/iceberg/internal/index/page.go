package index

import (
	"bytes"
	"encoding/binary"

	"github.com/tailwater-cdc/tailwater/internal/base/rows"
)

// A record of the store costs some twenty times as much to write or find as an entry in a page, so entries are stored a
// page at a time. Random keys cost a page each, so pages are small.
const pageSize = 8 << 10

// page is ascending entries. It is stored as:
//
//   - the bytes with which all its keys begin, behind their length
//   - the entries, each the rest of its key behind its length, and then its file's number in the page, its row and any digest
//   - the ids of the files
//   - where each entry begins, the number of files and the number of entries, in two bytes each
type page struct {
	prefix, entries, files, starts []byte
}

func parsePage(stored []byte) (p page) {
	p.prefix, stored = cutKey(stored)
	end := len(stored) - 4
	starts := end - 2*int(binary.LittleEndian.Uint16(stored[end+2:]))
	files := starts - 8*int(binary.LittleEndian.Uint16(stored[end:]))
	p.entries, p.files, p.starts = stored[:files], stored[files:starts], stored[starts:end]
	return p
}

func (p *page) len() int { return len(p.starts) / 2 }

// cut returns an entry's key without the prefix, and what follows it.
func (p *page) cut(i int) (suffix, rest []byte) {
	return cutKey(p.entries[binary.LittleEndian.Uint16(p.starts[2*i:]):])
}

func (p *page) location(stored []byte) Location {
	file, n := binary.Uvarint(stored)
	at, _ := cutRow(stored[n:])
	at.File = binary.LittleEndian.Uint64(p.files[8*file:])
	return at
}

// search returns the first entry from one on whose suffix is not less. The last entry's must not be.
func (p *page) search(from int, suffix []byte) int {
	return rows.SearchNear(from, p.len()-1, func(i int) bool {
		candidate, _ := p.cut(i)
		return bytes.Compare(candidate, suffix) >= 0
	})
}

// pageBuilder gathers the entries of a page.
type pageBuilder struct {
	keys   rows.Keys
	places []Location
	size   int // as if the keys had no prefix

	stored, files, starts []byte
}

func (b *pageBuilder) add(key []byte, at Location) {
	b.keys.Add(key)
	b.places, b.size = append(b.places, at), b.size+len(key)+usualLocationSize
}

func (b *pageBuilder) empty() bool { return len(b.places) == 0 }

// full keeps each entry's start within two bytes too, since none takes four times as much as is counted.
func (b *pageBuilder) full() bool { return b.size >= pageSize }

// take empties the builder. What it returns is valid until the next add.
func (b *pageBuilder) take() (lastKey, stored []byte) {
	lastKey = b.keys.At(int32(len(b.places) - 1))
	prefix := b.keys.At(0)
	for !bytes.HasPrefix(lastKey, prefix) {
		prefix = prefix[:min(len(prefix)-1, len(lastKey))]
	}
	stored = appendKey(b.stored[:0], prefix)
	first, files, starts := len(stored), b.files[:0], b.starts[:0]
	var recent [256]uint16 // by the last byte of its id, a file's number plus one
	for i, at := range b.places {
		number := &recent[byte(at.File)]
		if *number == 0 || binary.LittleEndian.Uint64(files[8*(*number-1):]) != at.File {
			files = binary.LittleEndian.AppendUint64(files, at.File)
			*number = uint16(len(files) / 8)
		}
		starts = binary.LittleEndian.AppendUint16(starts, uint16(len(stored)-first))
		stored = appendKey(stored, b.keys.At(int32(i))[len(prefix):])
		stored = appendRow(binary.AppendUvarint(stored, uint64(*number-1)), at)
	}
	stored = append(append(stored, files...), starts...)
	stored = binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(stored, uint16(len(files)/8)), uint16(len(b.places)))
	b.keys.Reset()
	b.places, b.size, b.stored, b.files, b.starts = b.places[:0], 0, stored, files, starts
	return lastKey, stored
}
