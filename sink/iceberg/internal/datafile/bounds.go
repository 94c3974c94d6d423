package datafile

import (
	"bytes"
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/iceberg-go"

	"github.com/tailwater-cdc/tailwater/schema"
)

// boundLength is how many characters or bytes of a text bound are kept, as is Iceberg's default.
const boundLength = 16

// bounds gathers a column's statistics from its values.
type bounds struct {
	nulls, nans int64
	integers    span[int64]
	floats      span[float64]
	decimals    decimalSpan
	texts       textSpan
}

type span[T any] struct {
	low, high T
	known     bool
}

func widen[T int64 | float64](s *span[T], low, high T) {
	if s.known {
		low, high = min(s.low, low), max(s.high, high)
	}
	*s = span[T]{low, high, true}
}

func (b *bounds) addFloat(value float64) {
	if math.IsNaN(value) {
		b.nans++
	} else {
		widen(&b.floats, value, value)
	}
}

type decimalSpan span[decimal128.Num]

func (s *decimalSpan) add(value decimal128.Num) {
	switch {
	case !s.known:
		*s = decimalSpan{value, value, true}
	case value.Less(s.low):
		s.low = value
	case s.high.Less(value):
		s.high = value
	}
}

// textSpan keeps enough of its ends to cut them to boundLength.
type textSpan struct {
	span[[]byte]
	lowStart, highStart uint64 // their first bytes, which settle most comparisons
}

func startOf(text []byte) uint64 {
	if len(text) >= 8 {
		return binary.BigEndian.Uint64(text)
	}
	var start uint64
	for i, c := range text {
		start |= uint64(c) << (56 - 8*i)
	}
	return start
}

func (s *textSpan) add(text []byte) {
	const enough = (boundLength + 1) * utf8.UTFMax
	start := startOf(text)
	if s.lowStart < start && start < s.highStart {
		return
	}
	text = text[:min(len(text), enough)]
	if !s.known || start <= s.lowStart && bytes.Compare(text, s.low) < 0 {
		s.low, s.lowStart = append(s.low[:0], text...), start
	}
	if !s.known || start >= s.highStart && bytes.Compare(text, s.high) > 0 {
		s.high, s.highStart = append(s.high[:0], text...), start
	}
	s.known = true
}

// include widens the bounds by those of further values.
func (b *bounds) include(other bounds) {
	b.nulls, b.nans = b.nulls+other.nulls, b.nans+other.nans
	switch {
	case other.integers.known:
		widen(&b.integers, other.integers.low, other.integers.high)
	case other.floats.known:
		widen(&b.floats, other.floats.low, other.floats.high)
	case other.decimals.known:
		b.decimals.add(other.decimals.low)
		b.decimals.add(other.decimals.high)
	case other.texts.known:
		b.texts.add(other.texts.low)
		b.texts.add(other.texts.high)
	}
}

// statistics gives the bounds for a Parquet footer. It has none of texts, whose ends are cut, and none beside a NaN, which
// engines put in different places. The manifest has those.
func (b *bounds) statistics(typ schema.Type, stored *parquetschema.Column) (s metadata.EncodedStatistics) {
	s.SetNullCount(b.nulls)
	s.Signed = stored.SortOrder() == parquetschema.SortSIGNED
	switch ends := *b; {
	case b.decimals.known:
		physical, length := stored.PhysicalType(), stored.TypeLength()
		s.SetMin(appendDecimal(nil, b.decimals.low, physical, length)).SetMax(appendDecimal(nil, b.decimals.high, physical, length))
	case b.integers.known || b.floats.known && b.nans == 0:
		if ends.floats.low == 0 { // the format asks for both zeros to be within
			ends.floats.low = math.Copysign(0, -1)
		}
		if ends.floats.high == 0 {
			ends.floats.high = 0
		}
		low, high := ends.encode(typ)
		s.SetMin(low).SetMax(high)
	}
	return s
}

// encode returns the bounds in Iceberg's binary form, each nil if there is none.
func (b *bounds) encode(typ schema.Type) (lower, upper []byte) {
	switch {
	case b.texts.known && typ.Kind == schema.Binary:
		low, high := string(b.texts.low), string(b.texts.high) // an empty one must not be nil
		return []byte(low[:min(len(low), boundLength)]), upperBytes([]byte(high))
	case b.texts.known:
		low := bytes.Runes(b.texts.low)
		return []byte(string(low[:min(len(low), boundLength)])), upperText(bytes.Runes(b.texts.high))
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
