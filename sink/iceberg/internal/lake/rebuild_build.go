package lake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/iceberg-go"
	"go.uber.org/zap"

	"github.com/tailwater-cdc/tailwater/internal/base/rows"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/datafile"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/manifest"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/recipe"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/store"
)

// A part is consecutive files of the base that are built and recorded together. A restart repeats at most one.
const (
	partRows  = 1_000_000
	partFiles = 256
)

func (r *rebuild) parts() (parts [][]*manifest.File) {
	start, count, size := 0, int64(0), int64(0)
	for i, file := range r.order {
		count, size = count+file.Rows, size+file.Size
		if count >= partRows || size >= targetSize || i+1-start == partFiles || i+1 == len(r.order) {
			parts, start, count, size = append(parts, r.order[start:i+1]), i+1, 0, 0
		}
	}
	return parts
}

func (r *rebuild) Build(ctx context.Context, receipts [][]byte) error {
	_, err := r.build(ctx, receipts)
	return r.failed(err)
}

// build makes the parts that have no record yet, and returns the whole copy.
func (r *rebuild) build(ctx context.Context, receipts [][]byte) (built, error) {
	shelf, err := r.list(ctx)
	if err != nil {
		return built{}, err
	}
	chunks, chunksName, err := shelf.loadChunks(ctx, receipts)
	if err != nil {
		return built{}, err
	}
	all := built{added: chunks.added, deleted: datafile.Positions{}}
	var b *builder
	for n, files := range r.parts() {
		name := fmt.Sprintf("%spart-%s-%d-%s", r.table.shadowPrefix(r.id), chunksName, n, listSuffix)
		part, err := shelf.loadPart(ctx, name)
		if errors.Is(err, sink.ErrShadowLost) {
			if b == nil {
				if b, err = r.newBuilder(ctx, chunks, r.first[files[0].ID]); err != nil {
					return built{}, err
				}
				defer b.patches.stop()
			}
			part, err = b.buildPart(ctx, name, files)
		}
		if err != nil {
			return built{}, err
		}
		all.added, all.kept = append(all.added, part.added...), append(all.kept, part.kept...)
		maps.Copy(all.deleted, part.deleted)
	}
	return all, nil
}

// list finds the rebuild's files, and fails if one of the base's is gone, since a file that stays may never be read.
func (r *rebuild) list(ctx context.Context) (shelf, error) {
	err := r.table.inTurn(ctx, func() error { return r.checkNoted() })
	if err != nil {
		return shelf{}, err
	}
	objects, err := r.table.storeAt(r.location).List(ctx, r.location+"/data/"+ownPrefix)
	s := shelf{r, make(map[string]int64, len(objects))}
	for _, object := range objects {
		s.sizes[path.Base(object.Path)] = object.Size
	}
	for _, file := range r.order {
		if err == nil && strings.HasPrefix(file.Path, r.location+"/data/"+ownPrefix) && s.sizes[path.Base(file.Path)] != file.Size {
			err = store.Damaged(file.Path, fs.ErrNotExist)
		}
	}
	return s, err
}

// builder goes through the base's files in their order.
type builder struct {
	*rebuild
	chunks    chunkRecord
	survivors *datafile.Survivors
	entries   map[uint64]iceberg.DataFile
	patches   *patches

	// Of the part that is being built.
	work   *work
	output *datafile.Output
	part   built

	fated map[recipe.Fate]*roaring.Bitmap // the rows to mark in the file that is being built
}

func (r *rebuild) newBuilder(ctx context.Context, chunks chunkRecord, firstRow int64) (b *builder, err error) {
	b = &builder{rebuild: r, chunks: chunks}
	if b.survivors, err = datafile.NewSurvivors(ctx, r.base.store, r.files); err != nil {
		return nil, err
	}
	if b.entries, err = r.files.Entries(ctx, r.base.store); err != nil {
		return nil, err
	}
	b.patches = r.sortedPatches(ctx, chunks.patches, firstRow)
	return b, nil
}

func (b *builder) buildPart(ctx context.Context, name string, files []*manifest.File) (_ built, err error) {
	t := b.table
	b.work, b.part = t.newWork(b.location, t.shadowPrefix(b.id)), built{deleted: datafile.Positions{}}
	defer b.work.end(ctx)
	if b.output, err = datafile.NewOutput(b.work.drafts, b.written, t.lake.encoding, t.lake.scratch, b.work.dataPath); err != nil {
		return built{}, err
	}
	defer b.output.Abort()
	for _, file := range files {
		if err := b.buildFile(ctx, file); err != nil {
			return built{}, err
		}
	}
	rewritten, err := b.output.Close()
	if err != nil {
		return built{}, err
	}
	b.part.added = append(b.part.added, rewritten...)
	if err := b.savePart(ctx, b.work, name, b.part); err != nil {
		return built{}, err
	}
	t.logger.Debug("built a part of the copy", zap.Int("files", len(files)), zap.Int("unchanged_files", len(b.part.kept)))
	return b.part, nil
}

func (b *builder) buildFile(ctx context.Context, file *manifest.File) error {
	live, err := b.remaining(ctx, file)
	if err != nil || live.IsEmpty() {
		return err
	}
	if !b.rowsStayPut(file) {
		return b.rewrite(ctx, file, live)
	}
	if deleted := roaring.AndNot(datafile.All(file), live); !deleted.IsEmpty() {
		b.part.deleted[file.ID] = deleted
	}
	if !b.recipe.Alters() && len(b.fated) == 0 && !b.recipe.Renews {
		b.part.kept = append(b.part.kept, file.ID)
		return nil
	}
	return b.splice(ctx, file, live)
}

// remaining is the rows of a file that the copy keeps.
func (b *builder) remaining(ctx context.Context, file *manifest.File) (*roaring.Bitmap, error) {
	live, err := b.survivors.Of(ctx, file.ID)
	if err != nil {
		return nil, err
	}
	// After a change of key, one row of the chunks may keep a row that another would replace.
	live.AndNot(roaring.AndNot(b.chunks.replaced.Of(file.ID), b.chunks.partnered.Of(file.ID)))
	b.fated = map[recipe.Fate]*roaring.Bitmap{}
	switch partnered := b.chunks.partnered.Of(file.ID); {
	case len(b.plan.Within) > 0 || b.plan.Complete && b.plan.Keeping != nil:
		err = b.judge(ctx, file, roaring.AndNot(live, partnered), live)
	case b.plan.Complete:
		live.And(partnered)
	}
	return live, err
}

// judge takes out of a file's live rows those without a partner that go, and notes those that are to be marked.
func (b *builder) judge(ctx context.Context, file *manifest.File, alone, live *roaring.Bitmap) error {
	positions := alone.Iterator()
	return b.readShaped(ctx, file, b.recipe.Tested(), alone, func(piece rows.Piece) error {
		for row := range piece.Len {
			switch position, fate := positions.Next(), b.recipe.FateOf(piece, row); {
			case fate == recipe.Stays:
			case fate == recipe.Goes:
				live.Remove(position)
			case b.fated[fate] == nil:
				b.fated[fate] = roaring.BitmapOf(position)
			default:
				b.fated[fate].Add(position)
			}
		}
		return nil
	})
}

func (b *builder) fateAt(position uint32) recipe.Fate {
	for fate, positions := range b.fated {
		if positions.Contains(position) {
			return fate
		}
	}
	return recipe.Stays
}

// rowsStayPut reports whether a file's rows keep their keys and their partition.
func (b *builder) rowsStayPut(file *manifest.File) bool {
	spec := b.layout.Spec
	switch {
	case b.recipe.Rekeys || slices.ContainsFunc(b.layout.Key, func(c int) bool { return slices.Contains(b.recipe.Touched, c) }):
		return false
	case b.plan.From != (schema.Name{}): // the ids of two tables' specs say nothing
		return spec.IsUnpartitioned()
	}
	return file.Spec == spec.ID() && !slices.ContainsFunc(b.recipe.Touched, func(c int) bool {
		return len(spec.FieldsBySourceID(b.layout.Fields[c].ID)) > 0
	})
}

// finishRows makes some columns of some rows of a file, and visits them with a mark on each that has changed.
func (b *builder) finishRows(ctx context.Context, file *manifest.File, columns []int, wanted *roaring.Bitmap, visit func(rows.Piece, []bool) error) error {
	positions, first := wanted.Iterator(), b.first[file.ID]
	own := len(b.layout.Fields)
	columns = slices.DeleteFunc(slices.Clone(columns), func(c int) bool { return c >= own })
	sources := append(b.recipe.Sources(columns), b.written.Fields[own:]...)
	next := func() (int64, recipe.Fate) {
		position := positions.Next()
		return first + int64(position), b.fateAt(position)
	}
	return datafile.ReadExactly(ctx, b.base.store, file, sources, wanted, func(stored rows.Piece) error {
		return b.patches.join(stored, next, func(joined recipe.Joined) error {
			piece, changed, err := b.recipe.Finish(ctx, joined, columns, b.rowsAt)
			if err != nil {
				return err
			}
			if lineage := joined.Stored.Columns[own:]; len(lineage) > 0 {
				piece.Columns = append(piece.Columns, lineage[0], rows.Without(lineage[1], changed))
			}
			return visit(piece, changed)
		})
	})
}

func (b *builder) rewrite(ctx context.Context, file *manifest.File, live *roaring.Bitmap) error {
	columns := make([]int, len(b.layout.Fields))
	for c := range columns {
		columns[c] = c
	}
	return b.finishRows(ctx, file, columns, live, func(piece rows.Piece, _ []bool) error {
		if _, err := keyColumns(b.layout, piece); err != nil {
			return err
		}
		_, err := b.output.Append(rows.Whole(piece))
		return err
	})
}

// splice writes the touched columns of a file anew, unless none of its rows changes.
func (b *builder) splice(ctx context.Context, file *manifest.File, live *roaring.Bitmap) error {
	s, err := b.newSplice(ctx, b.entries[file.ID], b.recipe.Unaltered())
	if err != nil {
		return err
	}
	defer s.Close()
	needed, position := b.recipe.Renews, uint32(0)
	err = b.finishRows(ctx, file, s.Fresh, datafile.All(file), func(piece rows.Piece, changed []bool) error {
		for row := 0; row < piece.Len && !needed; row++ {
			needed = changed[row] && live.Contains(position+uint32(row))
		}
		position += uint32(piece.Len)
		return s.Append(piece)
	})
	if err != nil {
		return err
	}
	if !needed {
		b.part.kept = append(b.part.kept, file.ID)
		return nil
	}
	spliced, err := s.Finish(ctx, b.work.drafts, b.heirPlace(b.work, file))
	b.part.added = append(b.part.added, spliced)
	return err
}

func (r *rebuild) newSplice(ctx context.Context, old iceberg.DataFile, unaltered []int) (*datafile.Splice, error) {
	copied := make([]int, len(r.written.Fields))
	if strings.HasPrefix(path.Base(old.FilePath()), ownPrefix) { // another writer's footer may point at more than pages
		copy(copied, unaltered)
	}
	lake := r.table.lake
	return datafile.NewSplice(ctx, r.base.store, old, r.written.Fields, copied, lake.scratch, lake.encoding)
}

// heirPlace is the place of a file that has the rows of another in their positions.
func (r *rebuild) heirPlace(w *work, file *manifest.File) datafile.Place {
	return datafile.Place{Path: w.path(manifest.HeirSuffix(file.ID)), Spec: r.layout.Spec, Partition: file.Partition}
}
