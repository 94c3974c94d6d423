package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"

	"github.com/tailwater-cdc/tailwater/sink"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/manifest"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/store"
)

// storedChunk is the files of a chunk that has rows.
type storedChunk struct {
	list  string
	files []iceberg.DataFile
}

// storedChunks reads the receipts' lists side by side, and fails with ErrShadowLost unless every file is there.
func (s *shadow) storedChunks(ctx context.Context, from *store.Store, receipts [][]byte) (chunks []storedChunk, err error) {
	seen := map[string]bool{"": true}
	for _, content := range receipts {
		r, err := parseReceipt(content, receiptVersion)
		switch {
		case err != nil:
			return nil, err
		case seen[r.List]:
		case r.Layout != s.layout.Fingerprint():
			return nil, fmt.Errorf("%w: a chunk was written with other fields", sink.ErrShadowLost)
		default:
			seen[r.List], chunks = true, append(chunks, storedChunk{list: r.List})
		}
	}
	var objects []store.Object
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(store.Parallelism)
	group.Go(func() (err error) {
		objects, err = from.List(groupCtx, s.location+"/data/"+s.table.shadowPrefix(s.id))
		return err
	})
	for i := range chunks {
		group.Go(func() (err error) {
			chunks[i].files, err = s.readList(groupCtx, from, chunks[i].list)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	sizes := make(map[string]int64, len(objects))
	for _, object := range objects {
		sizes[path.Base(object.Path)] = object.Size
	}
	for _, chunk := range chunks {
		for _, file := range chunk.files {
			if sizes[path.Base(file.FilePath())] != file.FileSizeBytes() {
				return nil, fmt.Errorf("%w: %s", sink.ErrShadowLost, file.FilePath())
			}
		}
	}
	return chunks, nil
}

func (s *shadow) readList(ctx context.Context, from *store.Store, name string) ([]iceberg.DataFile, error) {
	list, err := from.Read(ctx, s.location+"/data/"+name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w: %s/data/%s", sink.ErrShadowLost, s.location, name)
	case err != nil && !errors.Is(err, store.ErrDamaged):
		return nil, err
	}
	files, undecoded := manifest.DecodeLoose(list, s.layout.Spec)
	if err = cmp.Or(err, undecoded); err != nil {
		return nil, lost(name, err)
	}
	return files, nil
}
