package rows

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

const signBit = 1 << 63

// AppendKey encodes a row so that bytes sort as the values do, and so that widening a column changes nothing.
// No column may be NULL in that row.
func AppendKey(key []byte, columns []arrow.Array, row int) []byte {
	for i, column := range columns {
		key = appendValue(key, column, row, i == len(columns)-1)
	}
	return key
}

// AppendNullable encodes one value that may be NULL, so that others can follow it.
func AppendNullable(key []byte, values arrow.Array, row int) []byte {
	if values == nil || values.IsNull(row) {
		return append(key, 1)
	}
	return appendValue(append(key, 2), values, row, false)
}

func appendValue(key []byte, values arrow.Array, row int, last bool) []byte {
	switch values := values.(type) {
	case *array.Int64:
		return appendInt(key, values.Value(row))
	case *array.Int32:
		return appendInt(key, int64(values.Value(row)))
	case *array.String:
		return appendText(key, values.Value(row), last)
	case *array.Binary:
		return appendText(key, values.ValueString(row), last)
	case *array.Date32:
		return appendInt(key, int64(values.Value(row)))
	case *array.Time64:
		return appendInt(key, int64(values.Value(row)))
	case *array.Timestamp:
		return appendInt(key, int64(values.Value(row)))
	case *array.Decimal128:
		value := values.Value(row)
		return binary.BigEndian.AppendUint64(appendInt(key, value.HighBits()), value.LowBits())
	case *array.Float32:
		return appendFloat(key, float64(values.Value(row)))
	case *array.Float64:
		return appendFloat(key, values.Value(row))
	case *array.Boolean:
		if values.Value(row) {
			return append(key, 1)
		}
	case *array.List:
		for element, end := values.ValueOffsets(row); element < end; element++ {
			key = AppendNullable(key, values.ListValues(), int(element))
		}
	}
	return append(key, 0) // false, or the end of a list
}

func appendInt(key []byte, value int64) []byte {
	return binary.BigEndian.AppendUint64(key, uint64(value)^signBit)
}

// appendFloat treats both zeros as one key and all NaNs as another, as the sources do.
func appendFloat(key []byte, value float64) []byte {
	switch {
	case math.IsNaN(value):
		return binary.BigEndian.AppendUint64(key, math.MaxUint64)
	case value < 0:
		return binary.BigEndian.AppendUint64(key, ^math.Float64bits(value))
	}
	return binary.BigEndian.AppendUint64(key, math.Float64bits(value)|signBit)
}

func appendText(key []byte, text string, last bool) []byte {
	if last {
		return append(key, text...)
	}
	for {
		before, after, found := strings.Cut(text, "\x00")
		if key = append(key, before...); !found {
			return append(key, 0, 1)
		}
		key, text = append(key, 0, 0xff), after
	}
}

// Keys is a list of encoded keys in one buffer.
type Keys struct {
	data []byte
	ends []uint32
}

// Add appends a copy of an encoded key.
func (k *Keys) Add(key []byte) {
	k.data = append(k.data, key...)
	k.ends = append(k.ends, uint32(len(k.data)))
}

// AddRow encodes and appends one row's key.
func (k *Keys) AddRow(columns []arrow.Array, row int) {
	k.data = AppendKey(k.data, columns, row)
	k.ends = append(k.ends, uint32(len(k.data)))
}

// At returns a key, which is valid until Reset.
func (k *Keys) At(i int32) []byte {
	if i == 0 {
		return k.data[:k.ends[0]]
	}
	return k.data[k.ends[i-1]:k.ends[i]]
}

// Len is the number of keys.
func (k *Keys) Len() int { return len(k.ends) }

// Size is the memory needed to hold and sort the keys, in bytes.
func (k *Keys) Size() int64 { return int64(len(k.data) + len(k.ends)*(8+int(unsafe.Sizeof(ranked{})))) }

// Reset empties the list and keeps its memory.
func (k *Keys) Reset() { k.data, k.ends = k.data[:0], k.ends[:0] }

// ranked lets most comparisons of a sort be made without touching the keys.
type ranked struct {
	prefix uint64
	index  int32
}

// Order lists the keys' indexes in ascending order of key. Equal keys keep their order.
func (k *Keys) Order() []int32 {
	order := make([]int32, k.Len())
	if len(order) == 0 {
		return order
	}
	sorted, shared := true, k.At(0)
	for i := int32(1); int(i) < len(order); i++ {
		order[i] = i
		key := k.At(i)
		sorted = sorted && bytes.Compare(k.At(i-1), key) <= 0
		for !bytes.HasPrefix(key, shared) {
			shared = shared[:min(len(shared)-1, len(key))]
		}
	}
	if sorted {
		return order
	}
	items := make([]ranked, len(order))
	for i := range items {
		var prefix [8]byte
		copy(prefix[:], k.At(int32(i))[len(shared):])
		items[i] = ranked{binary.BigEndian.Uint64(prefix[:]), int32(i)}
	}
	slices.SortFunc(items, func(a, b ranked) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return cmp.Or(bytes.Compare(k.At(a.index), k.At(b.index)), cmp.Compare(a.index, b.index))
	})
	for i, item := range items {
		order[i] = item.index
	}
	return order
}
