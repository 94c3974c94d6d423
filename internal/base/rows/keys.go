package rows

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

const signBit = 1 << 63

// AppendKey encodes a row so that bytes sort as the values do, but for UUIDs coming after other texts, and so that
// widening a column changes nothing. No column may be NULL in that row.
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
		if packed, ok := appendUUID(key, values.Value(row)); ok {
			return packed
		}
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

// appendUUID halves the commonest of long keys, behind a byte with which no UTF-8 begins. It takes only the
// lower-case form, so that no two texts become one key.
func appendUUID(key []byte, text string) ([]byte, bool) {
	if len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return nil, false
	}
	key = append(key, 0xff)
	var seen byte
	for _, at := range [...]int{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34} {
		high, low := hexValues[text[at]], hexValues[text[at+1]]
		key, seen = append(key, high<<4|low), seen|high|low
	}
	return key, seen < 16
}

// hexValues is 255 for all but the lower-case digits.
var hexValues = func() (values [256]byte) {
	for c := range values {
		values[c] = byte(strings.IndexByte("0123456789abcdef", byte(c)))
	}
	return values
}()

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
