package datafile

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/tailwater-cdc/tailwater/internal/base/rows"
)

const (
	dictionarySize   = 128 << 10
	dictionarySample = 256
	// Long values get no dictionary, since readers size their batches by what a row group takes in the file.
	longestInDictionary = 512
)

// dictionary is the distinct texts of a column chunk.
type dictionary struct {
	numbers *rows.Numbering
	count   int32
	plain   []byte
	indexes []uint32 // of the values that are not NULL, and have yet to be written
}

// newDictionary returns nil unless the texts are few and short.
func newDictionary(texts *textValues, absent *rows.Nulls, picks []rows.Pick) *dictionary {
	if len(picks) < dictionarySample/8 {
		return nil
	}
	d, sampled := &dictionary{numbers: rows.NewNumbering(dictionarySample / 4)}, min(dictionarySample, len(picks))
	for i := range sampled {
		if pick := picks[i*(len(picks)/sampled)]; !absent.Has(pick) {
			if _, fits := d.add(texts.at(pick)); !fits || int(d.count) > sampled/4 {
				return nil
			}
		}
	}
	if d.count == 0 {
		return nil
	}
	d.indexes = make([]uint32, 0, len(picks))
	index, last := int32(0), d.numbers.Key(0)
	for _, pick := range picks {
		if absent.Has(pick) {
			continue
		}
		if text := texts.at(pick); !bytes.Equal(text, last) {
			var fits bool
			if index, fits = d.add(text); !fits {
				return nil
			}
			last = text
		}
		d.indexes = append(d.indexes, uint32(index))
	}
	for index := range d.count {
		texts.bounds.add(d.numbers.Key(index))
	}
	return d
}

func (d *dictionary) add(text []byte) (index int32, fits bool) {
	if len(text) > longestInDictionary {
		return 0, false
	}
	index, added := d.numbers.Add(text)
	if added {
		d.count, d.plain = index+1, append(binary.LittleEndian.AppendUint32(d.plain, uint32(len(text))), text...)
	}
	return index, len(d.plain) <= dictionarySize
}

func (d *dictionary) page() *file.DictionaryPage {
	return file.NewDictionaryPage(memory.NewBufferBytes(d.plain), d.count, parquet.Encodings.Plain)
}

// appendIndexes writes the next values.
func (d *dictionary) appendIndexes(page *bytes.Buffer, picks []rows.Pick) {
	width := max(1, bits.Len32(uint32(d.count-1)))
	page.Write(appendHybrid(append(page.AvailableBuffer(), byte(width)), d.indexes[:len(picks)], width))
	d.indexes = d.indexes[len(picks):]
}
