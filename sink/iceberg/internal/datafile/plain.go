package datafile

import (
	"bytes"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/schema"
)

// plainValues is arrays of one type, as Parquet's PLAIN encoding stores their values.
type plainValues interface {
	// width is the bytes that a value takes, not counting a text's own.
	width() int
	// appendPlain writes values that are not NULL, and widens the bounds by them.
	appendPlain(page *bytes.Buffer, picks []rows.Pick)
}

func plainValuesOf(kind schema.Kind, stored *parquetschema.Column, sources []arrow.Array, b *bounds) plainValues {
	switch kind {
	case schema.Boolean:
		return booleanValues{sources, &b.integers}
	case schema.Int, schema.Date:
		return integerValues[int32]{rows.Words[int32](sources), &b.integers}
	case schema.Long, schema.Time, schema.Timestamp, schema.TimestampTZ:
		return integerValues[int64]{rows.Words[int64](sources), &b.integers}
	case schema.Float:
		return floatValues[float32]{rows.Words[float32](sources), b}
	case schema.Double:
		return floatValues[float64]{rows.Words[float64](sources), b}
	case schema.Decimal:
		return decimalValues{rows.Words[decimal128.Num](sources), stored, &b.decimals}
	default:
		return &textValues{offsetsOf(sources), rows.Contents(sources), &b.texts}
	}
}

func offsetsOf(sources []arrow.Array) [][]int32 { return rows.Words[int32](sources) }

// extend adds room to a page, which the caller fills.
func extend(page *bytes.Buffer, size int) []byte {
	page.Grow(size)
	room := page.AvailableBuffer()[:size]
	page.Write(room) // it moves nothing, since the bytes are in place
	return room
}

type number interface {
	int32 | int64 | float32 | float64
}

func widthOf[T number]() int { return binary.Size(T(0)) }

// appendNumbers returns the numbers as they lie in the page, which need not be aligned on the processors that we build for.
func appendNumbers[T number](page *bytes.Buffer, sources [][]T, picks []rows.Pick) []T {
	numbers := arrow.GetData[T](extend(page, len(picks)*widthOf[T]()))
	for i, pick := range picks {
		numbers[i] = sources[pick.Source][pick.Row]
	}
	return numbers
}

type integerValues[T int32 | int64] struct {
	sources [][]T
	bounds  *span[int64]
}

func (integerValues[T]) width() int { return widthOf[T]() }

func (v integerValues[T]) appendPlain(page *bytes.Buffer, picks []rows.Pick) {
	if len(picks) == 0 {
		return
	}
	numbers := appendNumbers(page, v.sources, picks)
	low, high := numbers[0], numbers[0]
	for _, number := range numbers {
		low, high = min(low, number), max(high, number)
	}
	widen(v.bounds, int64(low), int64(high))
}

type floatValues[T float32 | float64] struct {
	sources [][]T
	bounds  *bounds
}

func (floatValues[T]) width() int { return widthOf[T]() }

func (v floatValues[T]) appendPlain(page *bytes.Buffer, picks []rows.Pick) {
	if len(picks) == 0 {
		return
	}
	for _, number := range appendNumbers(page, v.sources, picks) {
		v.bounds.addFloat(float64(number))
	}
}

type booleanValues struct {
	sources []arrow.Array
	bounds  *span[int64]
}

func (booleanValues) width() int { return 1 }

func (v booleanValues) appendPlain(page *bytes.Buffer, picks []rows.Pick) {
	bits, trues := extend(page, (len(picks)+7)/8), 0
	clear(bits)
	for i, pick := range picks {
		if v.sources[pick.Source].(*array.Boolean).Value(int(pick.Row)) {
			bitutil.SetBit(bits, i)
			trues++
		}
	}
	if trues > 0 {
		widen(v.bounds, 1, 1)
	}
	if trues < len(picks) {
		widen(v.bounds, 0, 0)
	}
}

type decimalValues struct {
	sources [][]decimal128.Num
	stored  *parquetschema.Column
	bounds  *decimalSpan
}

func (decimalValues) width() int { return 8 }

func (v decimalValues) appendPlain(page *bytes.Buffer, picks []rows.Pick) {
	page.Grow(16 * len(picks))
	to, physical, length := page.AvailableBuffer(), v.stored.PhysicalType(), v.stored.TypeLength()
	for _, pick := range picks {
		value := v.sources[pick.Source][pick.Row]
		to = appendDecimal(to, value, physical, length)
		v.bounds.add(value)
	}
	page.Write(to)
}

func appendDecimal(to []byte, value decimal128.Num, physical parquet.Type, length int) []byte {
	switch physical {
	case parquet.Types.Int32:
		return binary.LittleEndian.AppendUint32(to, uint32(value.LowBits()))
	case parquet.Types.Int64:
		return binary.LittleEndian.AppendUint64(to, value.LowBits())
	}
	var whole [16]byte
	binary.BigEndian.PutUint64(whole[:], uint64(value.HighBits()))
	binary.BigEndian.PutUint64(whole[8:], value.LowBits())
	return append(to, whole[len(whole)-length:]...)
}

// textValues is strings or binary values.
type textValues struct {
	offsets  [][]int32
	contents [][]byte
	bounds   *textSpan
}

func (*textValues) width() int { return 4 }

// length is that of some consecutive values together.
func (v *textValues) length(source, from, to int32) int {
	offsets := v.offsets[source]
	return int(offsets[to] - offsets[from])
}

func (v *textValues) at(pick rows.Pick) []byte {
	offsets := v.offsets[pick.Source]
	return v.contents[pick.Source][offsets[pick.Row]:offsets[pick.Row+1]]
}

func (v *textValues) appendPlain(page *bytes.Buffer, picks []rows.Pick) {
	size := 4 * len(picks)
	for _, pick := range picks {
		size += v.length(pick.Source, pick.Row, pick.Row+1)
	}
	room := extend(page, size)
	for _, pick := range picks {
		text := v.at(pick)
		binary.LittleEndian.PutUint32(room, uint32(len(text)))
		room = room[4+copy(room[4:], text):]
		v.bounds.add(text)
	}
}
