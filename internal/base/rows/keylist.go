package rows

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// Keys is a list of encoded keys in one buffer. Mostly they are of one width, and then it needs no list of their ends.
type Keys struct {
	data  []byte
	count int
	width int      // of each key, while there are no ends
	ends  []uint32 // begins with 0
}

// Add appends a copy of an encoded key.
func (k *Keys) Add(key []byte) {
	copy(k.extend(len(key)), key)
	k.end(1, len(key))
}

// AddRow encodes and appends one row's key.
func (k *Keys) AddRow(columns []arrow.Array, row int) {
	k.Add(AppendKey(k.data[len(k.data):], columns, row)) // it is encoded in its place, if there is room
}

// AddRows is AddRow for the rows from one up to another.
func (k *Keys) AddRows(columns []arrow.Array, from, to int) {
	if slices.ContainsFunc(columns, func(c arrow.Array) bool { return integerBytes(c) == 0 }) {
		for row := from; row < to; row++ {
			k.AddRow(columns, row)
		}
		return
	}
	width := 8 * len(columns)
	room := k.extend((to - from) * width)
	for c := 0; c < len(columns) && from < to; c++ {
		if integerBytes(columns[c]) == 4 {
			putIntegers(room[8*c:], width, wordsOf[int32](columns[c])[from:to])
		} else {
			putIntegers(room[8*c:], width, wordsOf[int64](columns[c])[from:to])
		}
	}
	k.end(to-from, width)
}

// integerBytes is 0 for a column whose values are not encoded by appendInt.
func integerBytes(column arrow.Array) int {
	switch column.DataType().ID() {
	case arrow.INT32, arrow.DATE32:
		return 4
	case arrow.INT64, arrow.TIME64, arrow.TIMESTAMP:
		return 8
	}
	return 0
}

func putIntegers[T int32 | int64](room []byte, step int, values []T) {
	for i, value := range values {
		binary.BigEndian.PutUint64(room[i*step:], uint64(value)^signBit)
	}
}

// extend returns room at the end of the data. It doubles a full buffer, which append alone would copy five times over.
// Otherwise it stores no pointer, which is slow while the garbage collector runs.
func (k *Keys) extend(size int) []byte {
	start := len(k.data)
	if start+size > cap(k.data) {
		k.data = slices.Grow(k.data, max(size, start))
	}
	k.data = k.data[:start+size]
	return k.data[start:]
}

// end counts the keys that have just been put in the data.
func (k *Keys) end(count, width int) {
	if len(k.ends) == 0 && (k.count == 0 || k.width == width) {
		k.count, k.width = k.count+count, width
		return
	}
	for len(k.ends) <= k.count {
		k.ends = append(k.ends, uint32(len(k.ends)*k.width))
	}
	if len(k.ends)+count > cap(k.ends) {
		k.ends = slices.Grow(k.ends, max(count, len(k.ends)))
	}
	for range count {
		k.ends = append(k.ends, k.ends[k.count]+uint32(width))
		k.count++
	}
}

// At returns a key, which is valid until Reset.
func (k *Keys) At(i int32) []byte {
	if len(k.ends) == 0 {
		return k.data[int(i)*k.width:][:k.width]
	}
	return k.data[k.ends[i]:k.ends[i+1]]
}

// Len is the number of keys.
func (k *Keys) Len() int { return k.count }

// Size is the memory needed to hold and sort the keys, in bytes.
func (k *Keys) Size() int64 { return int64(len(k.data) + 4*len(k.ends) + k.count*sortBytes) }

// Reset empties the list and keeps its memory.
func (k *Keys) Reset() { k.data, k.ends, k.count = k.data[:0], k.ends[:0], 0 }
