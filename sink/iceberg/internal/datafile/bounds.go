package datafile

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"

	"github.com/tailwater-cdc/tailwater/schema"
)

// boundLength is how many characters or bytes of a text bound are kept, as is Iceberg's default.
const boundLength = 16

// bounds gathers a column's statistics from its values. The footer's cannot be used: it leaves out the row groups
// whose extremes are long, and counts no NaNs.
type bounds struct {
	nulls, nans int64
	integers    span[int64]
	floats      span[float64]
	decimals    span[decimal128.Num]
	texts       span[string]
}

type span[T any] struct {
	low, high T
	known     bool
}

func (b *bounds) add(values arrow.Array) {
	b.nulls += int64(values.NullN())
	switch values := values.(type) {
	case *array.Int32:
		widen(&b.integers, values, values.Int32Values())
	case *array.Int64:
		widen(&b.integers, values, values.Int64Values())
	case *array.Date32:
		widen(&b.integers, values, values.Date32Values())
	case *array.Time64:
		widen(&b.integers, values, values.Time64Values())
	case *array.Timestamp:
		widen(&b.integers, values, values.TimestampValues())
	case *array.Float32:
		b.nans += widen(&b.floats, values, values.Float32Values())
	case *array.Float64:
		b.nans += widen(&b.floats, values, values.Float64Values())
	case *array.Boolean:
		b.addBooleans(values)
	case *array.Decimal128:
		b.addDecimals(values)
	case *array.String:
		b.addTexts(values, values.Value)
	case *array.Binary:
		b.addTexts(values, values.ValueString)
	}
}

func widen[S int64 | float64, T ~int32 | ~int64 | ~float32 | ~float64](s *span[S], nullable arrow.Array, values []T) (nans int64) {
	hasNulls := nullable.NullN() > 0
	for i, typed := range values {
		switch value := S(typed); {
		case hasNulls && nullable.IsNull(i):
		case math.IsNaN(float64(value)):
			nans++
		case !s.known:
			*s = span[S]{value, value, true}
		default:
			s.low, s.high = min(s.low, value), max(s.high, value)
		}
	}
	return nans
}

func (b *bounds) addBooleans(values *array.Boolean) {
	for i := range values.Len() {
		if values.IsNull(i) {
			continue
		}
		if !b.integers.known {
			b.integers = span[int64]{1, 0, true}
		}
		if values.Value(i) {
			b.integers.high = 1
		} else {
			b.integers.low = 0
		}
	}
}

func (b *bounds) addDecimals(values *array.Decimal128) {
	s := &b.decimals
	for i, value := range values.Values() {
		switch {
		case values.IsNull(i):
		case !s.known:
			*s = span[decimal128.Num]{value, value, true}
		case value.Less(s.low):
			s.low = value
		case value.Greater(s.high):
			s.high = value
		}
	}
}

func (b *bounds) addTexts(values arrow.Array, at func(int) string) {
	const enough = (boundLength + 1) * utf8.UTFMax
	s, hasNulls := &b.texts, values.NullN() > 0
	for i := range values.Len() {
		if hasNulls && values.IsNull(i) {
			continue
		}
		value := at(i)
		switch value = value[:min(len(value), enough)]; {
		case !s.known:
			*s = span[string]{value, value, true}
		case value < s.low:
			s.low = value
		case value > s.high:
			s.high = value
		}
	}
	s.low, s.high = strings.Clone(s.low), strings.Clone(s.high)
}

// encode returns the bounds in Iceberg's binary form, each nil if there is none.
func (b *bounds) encode(typ schema.Type) (lower, upper []byte) {
	switch {
	case b.texts.known && typ.Kind == schema.Binary:
		return []byte(b.texts.low[:min(len(b.texts.low), boundLength)]), upperBytes([]byte(b.texts.high))
	case b.texts.known:
		low := []rune(b.texts.low)
		return []byte(string(low[:min(len(low), boundLength)])), upperText([]rune(b.texts.high))
	case b.decimals.known:
		lower, _ = iceberg.DecimalLiteral{Val: b.decimals.low}.MarshalBinary() // it cannot fail
		upper, _ = iceberg.DecimalLiteral{Val: b.decimals.high}.MarshalBinary()
		return lower, upper
	case b.floats.known && typ.Kind == schema.Float:
		return little(uint64(math.Float32bits(float32(b.floats.low))), 4), little(uint64(math.Float32bits(float32(b.floats.high))), 4)
	case b.floats.known:
		return little(math.Float64bits(b.floats.low), 8), little(math.Float64bits(b.floats.high), 8)
	case !b.integers.known:
		return nil, nil
	}
	width := 8
	switch typ.Kind {
	case schema.Boolean:
		width = 1
	case schema.Int, schema.Date:
		width = 4
	}
	return little(uint64(b.integers.low), width), little(uint64(b.integers.high), width)
}

func little(value uint64, width int) []byte {
	return binary.LittleEndian.AppendUint64(nil, value)[:width]
}

func upperBytes(high []byte) []byte {
	if len(high) <= boundLength {
		return high
	}
	for i := boundLength - 1; i >= 0; i-- {
		if high[i] < 0xff {
			return append(bytes.Clone(high[:i]), high[i]+1)
		}
	}
	return nil
}

func upperText(high []rune) []byte {
	if len(high) <= boundLength {
		return []byte(string(high))
	}
	for i := boundLength - 1; i >= 0; i-- {
		if utf8.ValidRune(high[i] + 1) {
			return []byte(string(append(high[:i], high[i]+1)))
		}
	}
	return nil
}
