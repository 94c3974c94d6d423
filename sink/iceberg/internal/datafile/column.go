package datafile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/layout"
)

// A page ends at whichever comes first. Snappy is quickest below 64 KB.
const (
	pageSize      = 32 << 10
	pageRows      = 8192
	maxPooledPage = 1 << 20
)

// buffers is the memory for building one page.
type buffers struct {
	page, compressed         bytes.Buffer
	repetitions, definitions []uint32
	present                  []rows.Pick
}

// columnChunk writes one column of one row group.
type columnChunk struct {
	*buffers
	field  layout.Field
	stored *metadata.ColumnChunkMetaDataBuilder
	pages  file.PageWriter
	bounds bounds

	outer  rows.Nulls
	lists  [][]int32  // each source's offsets, if the column is of lists
	inner  rows.Nulls // of the elements
	values plainValues
}

func newColumnChunk(field layout.Field, stored *metadata.ColumnChunkMetaDataBuilder, pages file.PageWriter, sources []arrow.Array, scratch *buffers) *columnChunk {
	c := &columnChunk{buffers: scratch, field: field, stored: stored, pages: pages, outer: rows.NullsOf(sources)}
	if field.Type.List {
		c.lists = offsetsOf(sources)
		sources = rows.Elements(sources)
		c.inner = rows.NullsOf(sources)
	}
	c.values = plainValuesOf(field.Type.Kind, stored.Descr(), sources, &c.bounds)
	return c
}

func (c *columnChunk) write(picks []rows.Pick, mayUseDictionary bool) error {
	encoding, appendValues, cut := parquet.Encodings.Plain, c.values.appendPlain, c.rowsInPage
	if texts, ok := c.values.(*textValues); ok && mayUseDictionary && c.lists == nil {
		if d := newDictionary(texts, &c.outer, picks); d != nil {
			if _, err := c.pages.WriteDictionaryPage(d.page()); err != nil {
				return err
			}
			encoding, appendValues = parquet.Encodings.RLEDict, d.appendIndexes
			cut = func(picks []rows.Pick) int { return len(picks) }
		}
	}
	for len(picks) > 0 {
		count := cut(picks[:min(len(picks), pageRows)])
		c.page.Reset()
		levels, present, err := c.writeLevels(picks[:count])
		if err != nil {
			return err
		}
		appendValues(&c.page, present)
		if err := c.endPage(levels, encoding); err != nil {
			return err
		}
		picks = picks[count:]
	}
	if c.lists == nil {
		c.stored.SetStats(c.bounds.statistics(c.field.Type, c.stored.Descr()))
	}
	return c.pages.Close(encoding == parquet.Encodings.RLEDict, false)
}

// rowsInPage returns how many of the rows go to the next page, which is at least one.
func (c *columnChunk) rowsInPage(picks []rows.Pick) int {
	texts, varies := c.values.(*textValues)
	if !varies && c.lists == nil {
		return min(len(picks), pageSize/c.values.width())
	}
	size, width := 0, c.values.width()
	for i, pick := range picks {
		if c.outer.Has(pick) {
			continue
		}
		from, to := pick.Row, pick.Row+1
		if c.lists != nil {
			from, to = c.lists[pick.Source][from], c.lists[pick.Source][to]
		}
		if size += int(to-from) * width; varies && to > from {
			size += texts.length(pick.Source, from, to)
		}
		if size >= pageSize {
			return i + 1
		}
	}
	return len(picks)
}

var errNullInRequired = errors.New("it is required, and a row has no value")

// writeLevels begins a page. It returns the number of levels, and the values that are not NULL.
func (c *columnChunk) writeLevels(picks []rows.Pick) (count int, present []rows.Pick, err error) {
	if c.lists != nil {
		return c.writeListLevels(picks)
	}
	if !c.outer.Among(picks) {
		if !c.field.Required {
			c.writeSized(func(to []byte) []byte { return appendRun(to, 1, len(picks), 1) })
		}
		return len(picks), picks, nil
	}
	if c.field.Required {
		return 0, nil, errNullInRequired
	}
	definitions, present := c.definitions[:0], c.present[:0]
	for _, pick := range picks {
		if c.outer.Has(pick) {
			definitions = append(definitions, 0)
		} else {
			definitions, present = append(definitions, 1), append(present, pick)
		}
	}
	c.definitions, c.present = definitions, present
	c.bounds.nulls += int64(len(picks) - len(present))
	c.writeSized(func(to []byte) []byte { return appendHybrid(to, definitions, 1) })
	return len(picks), present, nil
}

func (c *columnChunk) writeListLevels(picks []rows.Pick) (count int, present []rows.Pick, err error) {
	value := uint32(c.stored.Descr().MaxDefinitionLevel())
	nullElement, emptyList, nullList := value-1, value-2, value-3
	c.repetitions, c.definitions, c.present = c.repetitions[:0], c.definitions[:0], c.present[:0]
	for _, pick := range picks {
		if c.repetitions = append(c.repetitions, 0); c.outer.Has(pick) {
			if c.field.Required {
				return 0, nil, errNullInRequired
			}
			c.definitions = append(c.definitions, nullList)
			continue
		}
		from, to := c.lists[pick.Source][pick.Row], c.lists[pick.Source][pick.Row+1]
		if from == to {
			c.definitions = append(c.definitions, emptyList)
		}
		for element := (rows.Pick{Source: pick.Source, Row: from}); element.Row < to; element.Row++ {
			if element.Row > from {
				c.repetitions = append(c.repetitions, 1)
			}
			if c.inner.Has(element) {
				c.definitions = append(c.definitions, nullElement)
			} else {
				c.definitions, c.present = append(c.definitions, value), append(c.present, element)
			}
		}
	}
	c.writeSized(func(to []byte) []byte { return appendHybrid(to, c.repetitions, 1) })
	c.writeSized(func(to []byte) []byte { return appendHybrid(to, c.definitions, 2) })
	return len(c.definitions), c.present, nil
}

// writeSized writes levels behind their length.
func (c *columnChunk) writeSized(appendLevels func([]byte) []byte) {
	sized := appendLevels(append(c.page.AvailableBuffer(), 0, 0, 0, 0))
	binary.LittleEndian.PutUint32(sized, uint32(len(sized)-4))
	c.page.Write(sized)
}

func (c *columnChunk) endPage(levels int, encoding parquet.Encoding) error {
	content := c.page.Bytes()
	if len(content) > math.MaxInt32/8*6 { // compressing may add a sixth
		return errors.New("a value is too large for a Parquet page")
	}
	if c.compressed.Reset(); c.pages.HasCompressor() {
		content = c.pages.Compress(&c.compressed, content)
	}
	page := file.NewDataPageV1(memory.NewBufferBytes(content), int32(levels), encoding, parquet.Encodings.RLE, parquet.Encodings.RLE, int32(c.page.Len()))
	defer page.Release()
	_, err := c.pages.WriteDataPage(page)
	return err
}
