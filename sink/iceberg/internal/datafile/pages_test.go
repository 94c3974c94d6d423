package datafile

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/internal/testing/sinktest"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/layout"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/manifest"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/store"
)

// randomRows picks from whole arrays, slices of them and a column that is nil, in runs and scattered.
func randomRows(t *testing.T, random *rand.Rand, typ schema.Type, withNulls bool) (layout.Field, rows.Selection) {
	cells := sinktest.Samples(typ)
	if random.IntN(2) == 0 && !typ.List { // the last text is too long for a dictionary
		cells = cells[:len(cells)-1]
	}
	if withNulls {
		cells = append(cells, sinktest.Null)
	}
	var all []sinktest.Row
	for range 100 {
		all = append(all, sinktest.Put(cells[random.IntN(len(cells))]))
	}
	l, pieces := arranged(t, sinktest.ShapeOf(0, typ), all)
	values := pieces[0].Columns[0]
	var selected rows.Selection
	for _, values := range []arrow.Array{values, array.NewSlice(values, 13, 90)} {
		selected.Pieces = append(selected.Pieces, rows.Piece{Len: values.Len(), Columns: []arrow.Array{values}})
	}
	if withNulls {
		selected.Pieces = append(selected.Pieces, rows.Piece{Len: 1, Columns: []arrow.Array{nil}})
	}
	for count, longest := 1+random.IntN(1<<random.IntN(15)), 1<<random.IntN(8); len(selected.Picks) < count; {
		source := random.IntN(len(selected.Pieces))
		pick := rows.Pick{Source: int32(source), Row: random.Int32N(int32(selected.Pieces[source].Len))}
		selected.Picks = append(selected.Picks, slices.Repeat([]rows.Pick{pick}, 1+random.IntN(longest))...)
	}
	field := l.Fields[0]
	field.Required = !withNulls && random.IntN(2) == 0
	return field, selected
}

func encode(field layout.Field, selected rows.Selection, codec compress.Compression) (*file.Reader, error) {
	var content bytes.Buffer
	f, err := newParquetFile(&content, []layout.Field{field}, Encoding{Codec: codec})
	if err == nil {
		err = f.writeGroup(selected, make([]bounds, 1))
	}
	if err == nil {
		_, err = f.close()
	}
	if err != nil {
		return nil, err
	}
	return file.NewParquetReader(bytes.NewReader(content.Bytes()))
}

func statisticsOf(t *testing.T, reader *file.Reader) metadata.TypedStatistics {
	chunk, err := reader.MetaData().RowGroup(0).ColumnChunk(0)
	must(t, err)
	statistics, err := chunk.Statistics()
	must(t, err)
	return statistics
}

func TestArrowReadsOurPagesAndWouldWriteTheSameStatistics(t *testing.T) {
	random, compared := rand.New(rand.NewPCG(1, 2)), 0
	for round := range 12 {
		for _, typ := range sinktest.Types() {
			field, selected := randomRows(t, random, typ, round%2 == 0)
			ours, err := encode(field, selected, []compress.Compression{compress.Codecs.Snappy, compress.Codecs.Zstd, compress.Codecs.Uncompressed}[round%3])
			must(t, err)
			reader, err := pqarrow.NewFileReader(ours, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
			must(t, err)
			table, err := reader.ReadTable(t.Context())
			must(t, err)
			got, err := array.Concatenate(table.Column(0).Data().Chunks(), memory.DefaultAllocator)
			must(t, err)
			if got.Len() != len(selected.Picks) {
				t.Fatalf("%s: %d rows of %d came back", typ, got.Len(), len(selected.Picks))
			}
			for row, pick := range selected.Picks {
				if !bytes.Equal(rows.AppendExact(nil, got, row), rows.AppendExact(nil, selected.Pieces[pick.Source].Columns[0], int(pick.Row))) {
					t.Fatalf("%s: row %d of %d came back as %s", typ, row, got.Len(), got.ValueStr(row))
				}
			}
			if typ.List {
				continue
			}
			statistics := statisticsOf(t, ours)
			if statistics.NullCount() != int64(got.NullN()) {
				t.Errorf("%s: the footer counts %d NULLs of %d", typ, statistics.NullCount(), got.NullN())
			}
			if !statistics.HasMinMax() {
				continue
			}
			var content bytes.Buffer
			must(t, pqarrow.WriteTable(table, &content, table.NumRows(), parquet.NewWriterProperties(parquet.WithStoreDecimalAsInteger(true)), pqarrow.DefaultWriterProps()))
			theirs, err := file.NewParquetReader(bytes.NewReader(content.Bytes()))
			must(t, err)
			compared++
			if want := statisticsOf(t, theirs); !bytes.Equal(statistics.EncodeMin(), want.EncodeMin()) || !bytes.Equal(statistics.EncodeMax(), want.EncodeMax()) {
				t.Errorf("%s: the footer has %x to %x, not %x to %x", typ, statistics.EncodeMin(), statistics.EncodeMax(), want.EncodeMin(), want.EncodeMax())
			}
		}
	}
	if compared < 140 {
		t.Errorf("only %d columns had bounds", compared)
	}
}

func TestPickingAgreesWithReadingAllRows(t *testing.T) {
	random, picked := rand.New(rand.NewPCG(3, 4)), 0
	for round := range 12 {
		for _, typ := range sinktest.Types() {
			field, selected := randomRows(t, random, typ, round%2 == 0)
			w := NewWriter(store.New("", nil).Drafts(), Place{Path: t.TempDir() + "/file"}, []layout.Field{field}, Encoding{Codec: compress.Codecs.Snappy})
			must(t, w.appendSelected(selected))
			entry, err := w.Close()
			must(t, err)
			wanted := roaring.New()
			for range 1 + len(selected.Picks)>>(2+random.IntN(8)) {
				wanted.Add(random.Uint32N(uint32(len(selected.Picks))))
			}
			positions := wanted.Iterator()
			check := func(piece rows.Piece) error {
				for row := range piece.Len {
					pick := selected.Picks[positions.Next()]
					if !bytes.Equal(rows.AppendExact(nil, piece.Columns[0], row), rows.AppendExact(nil, selected.Pieces[pick.Source].Columns[0], int(pick.Row))) {
						t.Fatalf("%s: row %d of %d came back as %s", typ, row, piece.Len, piece.Columns[0].ValueStr(row))
					}
				}
				picked++
				return nil
			}
			must(t, read(t.Context(), store.New("", nil), manifest.Describe(entry), []layout.Field{field}, wanted, func(uint32, rows.Piece) error { return nil }, check))
		}
	}
	if picked < 140 {
		t.Errorf("only %d columns were picked from", picked)
	}
}

func TestADamagedPageDoesNotPanicThePicker(t *testing.T) {
	random, refused := rand.New(rand.NewPCG(5, 6)), 0
	for _, kind := range slices.Repeat([]schema.Kind{schema.Boolean, schema.Long, schema.String, schema.Binary}, 300) {
		field, selected := randomRows(t, random, schema.Type{Kind: kind}, true)
		stored, err := encode(field, selected, compress.Codecs.Uncompressed)
		must(t, err)
		pages, err := stored.RowGroup(0).GetColumnPageReader(0)
		must(t, err)
		p, err := newPicker(stored.MetaData().Schema.Column(0), cdc.ArrowType(field.Type), []int64{int64(len(selected.Picks) - 1)}, 0)
		for err == nil && pages.Next() {
			content := pages.Page().Data()
			content[random.IntN(1+random.IntN(min(len(content), 30)))] = byte(random.Uint32())
			err = p.addPage(pages.Page())
		}
		if err != nil {
			refused++
		}
	}
	if refused < 100 {
		t.Errorf("only %d damaged columns were refused", refused)
	}
}

func TestANullInARequiredColumnIsRefused(t *testing.T) {
	for _, typ := range []schema.Type{{Kind: schema.Long}, {Kind: schema.Long, List: true}} {
		field := layout.Field{ID: 1, ElementID: 2, Name: "id", Type: typ, Required: true}
		if _, err := encode(field, rows.Whole(rows.Piece{Len: 1, Columns: []arrow.Array{nil}}), compress.Codecs.Snappy); !errors.Is(err, errNullInRequired) {
			t.Errorf("%s gave %v", typ, err)
		}
	}
}
