package index

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// A small layer goes through the store's memory. Any other is written as files, which the store takes over.
const (
	smallLayer = 512 << 10
	fileSize   = 32 << 20
)

// layerWriter adds pages to a layer. Nothing reaches the store before commit.
type layerWriter struct {
	index *Index
	db    *pebble.DB
	batch *pebble.Batch
	bytes int64

	page  pageBuilder
	key   []byte
	file  *sstable.Writer
	paths []string
}

func (x *Index) newLayerWriter(space Space, id layerID) (*layerWriter, error) {
	db, err := x.open()
	if err != nil {
		return nil, err
	}
	return &layerWriter{index: x, db: db, batch: db.NewBatch(), key: space.layerPrefix(id)}, nil
}

func (w *layerWriter) add(key []byte, at Location) error {
	if w.page.add(key, at); !w.page.full() {
		return nil
	}
	return w.endPage()
}

func (w *layerWriter) endPage() error {
	if w.page.empty() {
		return nil
	}
	lastKey, stored := w.page.take()
	w.key, w.bytes = append(w.key[:layerPrefixSize], lastKey...), w.bytes+int64(len(stored))
	if w.bytes < smallLayer {
		return w.batch.Set(w.key, stored, nil)
	}
	if w.file == nil {
		if err := w.startFile(); err != nil {
			return err
		}
	}
	if err := w.file.Set(w.key, stored); err != nil || w.bytes < int64(len(w.paths))*fileSize {
		return err
	}
	return w.endFile()
}

// startFile begins a file with the pages that are in the batch.
func (w *layerWriter) startFile() error {
	if err := os.MkdirAll(w.index.scratch, 0o700); err != nil {
		return err
	}
	path := filepath.Join(w.index.scratch, rand.Text()+".sst")
	file, err := vfs.Default.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	w.paths = append(w.paths, path)
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: smallLayer}) // so that closing has little to wait for
	w.file = sstable.NewWriter(objstorageprovider.NewFileWritable(file), w.index.options.MakeWriterOptions(0, w.db.TableFormat()))
	defer w.batch.Reset()
	for pages := w.batch.Reader(); ; {
		_, key, stored, more, err := pages.Next()
		if more {
			err = w.file.Set(key, stored)
		}
		if err != nil || !more {
			return err
		}
	}
}

func (w *layerWriter) endFile() error {
	file := w.file
	if w.file = nil; file == nil {
		return nil
	}
	return file.Close()
}

// commit stores the pages, and then what `list` adds to the batch. Files are durable at once, so a crash can leave
// them without the rest, but not the other way round.
func (w *layerWriter) commit(ctx context.Context, list func(*pebble.Batch) error) error {
	if err := errors.Join(w.endPage(), w.endFile()); err != nil {
		return err
	}
	if len(w.paths) > 0 {
		if err := w.db.Ingest(ctx, w.paths); err != nil {
			return err
		}
	}
	if err := list(w.batch); err != nil {
		return err
	}
	defer w.index.flushSoon(len(w.paths) > 0)
	return w.batch.Commit(pebble.NoSync)
}

// discard releases the writer, committed or not.
func (w *layerWriter) discard() {
	_ = w.endFile()
	for _, path := range w.paths {
		_ = os.Remove(path)
	}
	if w.batch != nil {
		_ = w.batch.Close()
	}
	w.batch, w.paths = nil, nil
}
