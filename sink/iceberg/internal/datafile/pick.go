package datafile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"
)

var errShortPage = errors.New("a page ends before its values do")

// picker takes some rows out of the pages of a column chunk, without decoding the others. It knows the kinds of page
// that we write, and fails with errNotFlat at any other.
type picker struct {
	stored  *parquetschema.Column
	width   int     // of a value as it is stored; 0 for texts and booleans
	offsets []int64 // of the rows that are still to come, ascending
	first   int64   // the offset of the next page

	dictionary      [][]byte
	levels, indexes []uint32
	wanted          []int // the numbers of a page's values

	count   int
	nulls   int
	valid   []byte
	content []byte  // the values, with zeros for NULL, and a byte for a boolean
	ends    []int32 // of each text
}

func newPicker(stored *parquetschema.Column, typ arrow.DataType, offsets []int64, textBytes int64) (*picker, error) {
	p := &picker{stored: stored, offsets: offsets, valid: bytes.Repeat([]byte{0xff}, (len(offsets)+7)/8)}
	fixed, isFixed := typ.(arrow.FixedWidthDataType)
	switch physical := stored.PhysicalType(); {
	case physical == parquet.Types.ByteArray && (typ.ID() == arrow.STRING || typ.ID() == arrow.BINARY):
		p.content, p.ends = make([]byte, 0, textBytes), make([]int32, 1, len(offsets)+1)
	case physical == parquet.Types.Boolean:
	case slices.Contains([]parquet.Type{parquet.Types.Int32, parquet.Types.Int64, parquet.Types.Float, parquet.Types.Double}, physical) &&
		isFixed && (fixed.Bytes() == physical.ByteSize() || typ.ID() == arrow.DECIMAL128):
		p.width = physical.ByteSize()
		p.content = make([]byte, 0, p.width*len(offsets))
	default:
		return nil, errNotFlat
	}
	return p, nil
}

func (p *picker) done() bool { return len(p.offsets) == 0 }

func (p *picker) addPage(page file.Page) error {
	encoding := parquet.Encoding(page.Encoding())
	switch page := page.(type) {
	case *file.DictionaryPage:
		if p.ends != nil {
			return p.readDictionary(slices.Clone(page.Data()), int(page.NumValues()))
		}
	case *file.DataPageV1:
		known := encoding == parquet.Encodings.Plain || encoding == parquet.Encodings.RLEDict && p.dictionary != nil
		if known && page.DefinitionLevelEncoding() == parquet.Encodings.RLE {
			return p.addRows(page.Data(), int(page.NumValues()), encoding)
		}
	}
	return errNotFlat
}

func cutText(plain []byte) (text, rest []byte, err error) {
	if len(plain) < 4 || uint64(binary.LittleEndian.Uint32(plain)) > uint64(len(plain)-4) {
		return nil, nil, errShortPage
	}
	end := 4 + int(binary.LittleEndian.Uint32(plain))
	return plain[4:end], plain[end:], nil
}

func (p *picker) readDictionary(plain []byte, count int) (err error) {
	for len(p.dictionary) < count && err == nil {
		var text []byte
		text, plain, err = cutText(plain)
		p.dictionary = append(p.dictionary, text)
	}
	return err
}

const noValue = -1

func (p *picker) addRows(content []byte, count int, encoding parquet.Encoding) (err error) {
	first := p.first
	p.first += int64(count)
	here, _ := slices.BinarySearch(p.offsets, p.first)
	if here == 0 {
		return nil
	}
	wanted := p.wanted[:0]
	for _, offset := range p.offsets[:here] {
		wanted = append(wanted, int(offset-first))
	}
	if p.offsets, p.wanted = p.offsets[here:], wanted; p.stored.MaxDefinitionLevel() > 0 {
		var levels []byte
		if levels, content, err = cutText(content); err != nil {
			return err
		}
		if err := p.skipNulls(levels, count); err != nil {
			return err
		}
	}
	p.count += len(wanted)
	switch {
	case encoding == parquet.Encodings.RLEDict:
		return p.addIndexed(content)
	case p.ends != nil:
		return p.addTexts(content)
	case p.width == 0:
		return p.addBooleans(content)
	}
	return p.addWords(content)
}

// skipNulls turns the wanted rows of a page into the numbers of their values, and notes those that have none.
func (p *picker) skipNulls(stored []byte, count int) (err error) {
	var allPresent [binary.MaxVarintLen64 + 4]byte
	if slices.Equal(stored, appendRun(allPresent[:0], 1, count, 1)) {
		return nil
	}
	if p.levels, err = decodeHybrid(p.levels[:0], stored, p.wanted[len(p.wanted)-1]+1, 1); err != nil {
		return err
	}
	row, present := 0, 0
	for i, at := range p.wanted {
		for ; row < at; row++ {
			present += int(p.levels[row] & 1)
		}
		if p.wanted[i] = present; p.levels[at] == 0 {
			p.wanted[i], p.nulls = noValue, p.nulls+1
			bitutil.ClearBit(p.valid, p.count+i)
		}
	}
	return nil
}

func (p *picker) addWords(plain []byte) error {
	start := len(p.content)
	p.content = p.content[:start+p.width*len(p.wanted)] // there is room for all rows, and it holds zeros
	if p.width == 4 {
		return pickWords(arrow.GetData[int32](p.content[start:]), arrow.GetData[int32](plain), p.wanted)
	}
	return pickWords(arrow.GetData[int64](p.content[start:]), arrow.GetData[int64](plain), p.wanted)
}

// pickWords reads values that need not be aligned on the processors that we build for.
func pickWords[T int32 | int64](picked, values []T, numbers []int) error {
	for i, number := range numbers {
		if number >= len(values) {
			return errShortPage
		}
		if number != noValue {
			picked[i] = values[number]
		}
	}
	return nil
}

func (p *picker) addBooleans(plain []byte) error {
	for _, number := range p.wanted {
		if number/8 >= len(plain) && number != noValue {
			return errShortPage
		}
		var value byte
		if number != noValue && bitutil.BitIsSet(plain, number) {
			value = 1
		}
		p.content = append(p.content, value)
	}
	return nil
}

func (p *picker) addTexts(plain []byte) (err error) {
	content, ends, next := p.content, p.ends, 0
	for _, number := range p.wanted {
		var text []byte
		for ; next <= number; next++ {
			if text, plain, err = cutText(plain); err != nil {
				return err
			}
		}
		content = append(content, text...)
		ends = append(ends, int32(len(content)))
	}
	p.content, p.ends = content, ends
	return nil
}

func (p *picker) addIndexed(stored []byte) (err error) {
	if count := slices.Max(p.wanted) + 1; count > 0 {
		if len(stored) == 0 {
			return errShortPage
		}
		if p.indexes, err = decodeHybrid(p.indexes[:0], stored[1:], count, int(stored[0])); err != nil {
			return err
		}
	}
	content, ends := p.content, p.ends
	for _, number := range p.wanted {
		if number != noValue {
			if int(p.indexes[number]) >= len(p.dictionary) {
				return errShortPage
			}
			content = append(content, p.dictionary[p.indexes[number]]...)
		}
		ends = append(ends, int32(len(content)))
	}
	p.content, p.ends = content, ends
	return nil
}

// array ends the picking.
func (p *picker) array(typ arrow.DataType) arrow.Array {
	buffers := []*memory.Buffer{memory.NewBufferBytes(p.valid)}
	switch {
	case p.ends != nil:
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(p.ends)))
	case p.width == 0:
		bits := make([]byte, len(p.valid))
		for row, value := range p.content {
			bitutil.SetBitTo(bits, row, value != 0)
		}
		p.content = bits
	case typ.ID() == arrow.DECIMAL128 && p.width == 4:
		p.content = asDecimals(arrow.GetData[int32](p.content))
	case typ.ID() == arrow.DECIMAL128:
		p.content = asDecimals(arrow.GetData[int64](p.content))
	}
	return array.MakeFromData(array.NewData(typ, p.count, append(buffers, memory.NewBufferBytes(p.content)), nil, p.nulls, 0))
}

func asDecimals[T int32 | int64](unscaled []T) []byte {
	decimals := make([]decimal128.Num, len(unscaled))
	for i, value := range unscaled {
		decimals[i] = decimal128.FromI64(int64(value))
	}
	return arrow.GetBytes(decimals)
}
