package datafile

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/internal/testing/sinktest"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/layout"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/manifest"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/store"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// arranged plans a shape, and gives rows its fields.
func arranged(t testing.TB, shape sink.Shape, all []sinktest.Row) (*layout.Layout, []rows.Piece) {
	l, err := layout.Planner{}.Replace(shape)
	must(t, err)
	var pieces []rows.Piece
	for _, batch := range sinktest.Batches(shape, all...) {
		piece := rows.Piece{Len: batch.Len()}
		for _, vector := range batch.Vectors {
			piece.Columns = append(piece.Columns, vector.Values)
		}
		piece.Columns = append(piece.Columns, nil)
		pieces = append(pieces, piece)
	}
	return l, pieces
}

func write(t testing.TB, l *layout.Layout, pieces []rows.Piece, groupSize int64) *manifest.File {
	w := NewWriter(store.New("", nil).Drafts(), Place{Path: t.TempDir() + "/file"}, l.Fields, Encoding{Codec: compress.Codecs.Snappy, GroupSize: groupSize})
	for _, piece := range pieces {
		must(t, w.Append(piece))
	}
	entry, err := w.Close()
	must(t, err)
	return manifest.Describe(entry)
}

// bucket makes a local path pass for one in an object store, which a countingFile opens all the same.
const bucket = "s3://bucket"

type countingFile struct {
	store.File
	bytes, reads atomic.Int64
}

func (c *countingFile) Open(ctx context.Context, path string, size int64) (_ store.File, err error) {
	c.File, err = store.New("", nil).Open(ctx, strings.TrimPrefix(path, bucket), size)
	return c, err
}

func (c *countingFile) ReadAt(p []byte, offset int64) (int, error) {
	c.bytes.Add(int64(len(p)))
	c.reads.Add(1)
	return c.File.ReadAt(p, offset)
}

func TestReadTouchesOnlyTheNeededGroupsAndColumns(t *testing.T) {
	all := sinktest.Numbered(0, 80_000, "")
	for i := range all {
		all[i].Cells[2] = sinktest.Text(fmt.Sprint(rand.Uint64(), rand.Uint64()))
	}
	l, pieces := arranged(t, sinktest.Plain(), all)
	file, counter := write(t, l, pieces, 1), &countingFile{}
	var got []string
	must(t, ReadExactly(t.Context(), counter, file, l.Fields[1:2], roaring.BitmapOf(9000, 9002, 79_999), func(piece rows.Piece) error {
		for row := range piece.Len {
			got = append(got, piece.Columns[0].(*array.String).Value(row))
		}
		return nil
	}))
	if strings.Join(got, ",") != "row 9000,row 9002,row 79999" || counter.bytes.Load() > file.Size/20 {
		t.Errorf("reading %d of %d bytes gave %q", counter.bytes.Load(), file.Size, got)
	}
}

func TestScatteredRowsCostOneRequestForEachRowGroup(t *testing.T) {
	l, pieces := arranged(t, sinktest.Plain(), sinktest.Numbered(0, 80_000, ""))
	file, counter, wanted := write(t, l, pieces, 1), &countingFile{}, roaring.New()
	for row := uint32(0); row < 80_000; row += 50 {
		wanted.Add(row)
	}
	found := 0
	file.Path = bucket + file.Path
	must(t, ReadExactly(t.Context(), counter, file, l.Fields, wanted, func(piece rows.Piece) error {
		for row := range piece.Len {
			if got := piece.Columns[1].(*array.String).Value(row); got != fmt.Sprint("row ", 50*found) {
				t.Fatalf("row %d is %q", 50*found, got)
			}
			found++
		}
		return nil
	}))
	const forFooter = 2
	if reads := int(counter.reads.Load()); found != 1600 || reads > len(pieces)+forFooter {
		t.Errorf("%d reads of %d row groups gave %d rows", reads, len(pieces), found)
	}
}

func TestAFlippedBitIsCalledDamageOrPasses(t *testing.T) {
	l, pieces := arranged(t, sinktest.Plain(), sinktest.Numbered(0, 100, ""))
	file := write(t, l, pieces, 1)
	sound, err := os.ReadFile(file.Path)
	must(t, err)
	remote := *file
	remote.Path = bucket + file.Path
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	for at := range slices.Repeat(sound, 2) {
		damaged := slices.Clone(sound)
		damaged[at%len(sound)] ^= 1 << random.IntN(8)
		must(t, os.WriteFile(file.Path, damaged, 0o600))
		for _, wanted := range []*roaring.Bitmap{roaring.BitmapOf(5, 99), All(file)} {
			err := ReadExactly(t.Context(), &countingFile{}, []*manifest.File{file, &remote}[at/len(sound)], l.Fields, wanted, func(rows.Piece) error { return nil })
			if errors.Is(err, store.ErrDamaged) {
				refused++
			} else if err != nil {
				t.Fatalf("a flip in byte %d gives %v", at%len(sound), err)
			}
		}
	}
	if refused < len(sound)/2 {
		t.Errorf("of a file of %d bytes, only %d readings were refused", len(sound), refused)
	}
}

func TestPartitionKeysAgreeWithTheTransforms(t *testing.T) {
	const day = 24 * 60 * 60 * 1_000_000
	tried := 0
	for _, typ := range sinktest.Types() {
		var all []sinktest.Row
		for _, cell := range append(sinktest.Samples(typ), sinktest.Null) {
			all = append(all, sinktest.Put(cell))
		}
		scale := map[schema.Kind]int64{schema.Int: 1, schema.Long: 1, schema.Date: 3, schema.Timestamp: day / 2}[typ.Kind]
		for n := int64(-200); n < 200 && scale > 0 && !typ.List; n++ {
			all = append(all, sinktest.Put(sinktest.Int(n*scale)), sinktest.Put(sinktest.Int(n*scale-1)))
		}
		for transform, width := range map[string]int{"identity": 0, "year": 0, "month": 0, "day": 0, "hour": 0, "bucket": 5, "truncate": 2} {
			shape := sinktest.ShapeOf(0, typ)
			shape.PartitionBy = []sink.Partition{{Transform: transform, Width: width, Column: 1}}
			if _, err := (layout.Planner{}).Replace(shape); err != nil {
				continue
			}
			tried++
			l, pieces := arranged(t, shape, all)
			partitioner, err := l.Partitioner()
			must(t, err)
			partitions, keys := map[string]string{}, map[string]string{}
			for row := range pieces[0].Len {
				key, partition := string(partitioner.AppendKey(nil, pieces[0].Columns, row)), fmt.Sprint(partitioner.Of(pieces[0].Columns, row))
				if partitions[key] == "" && keys[partition] == "" {
					partitions[key], keys[partition] = partition, key
				}
				if partitions[key] != partition {
					t.Fatalf("%s of %s: the row of %s has the key of %q", transform, typ, partition, partitions[key])
				}
			}
		}
	}
	if tried < 50 {
		t.Errorf("only %d pairs of transform and type are allowed", tried)
	}
}

func BenchmarkWriter(b *testing.B) {
	const count = 200_000
	b.ReportAllocs()
	l, pieces := arranged(b, sinktest.Plain(), sinktest.Numbered(0, count, "the same note"))
	for b.Loop() {
		write(b, l, pieces, 8<<20)
	}
	b.ReportMetric(float64(b.N)*count/b.Elapsed().Seconds(), "rows/s")
}
