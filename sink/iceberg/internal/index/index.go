// Package index maps each table's keys to the places of its rows. It is a cache, kept in one Pebble store without a
// log: a crash loses the latest updates whole, together with the marks that describe them.
package index

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"
)

// folder carries the version of the stored format, so that a build never reads an index of another.
const (
	folderPrefix = "index-v"
	folder       = folderPrefix + "3"
)

// The two kinds of record.
const (
	entryPrefix = 'e' // then the space, and for a page its layer and last key
	markPrefix  = 'm' // then the table; holds a Mark
)

const (
	memTableSize  = 4 << 20
	flushInterval = time.Minute // bounds what a crash loses
	damagedFile   = "DAMAGED"
)

// Space holds the keys of one table, from one copy to the next.
type Space uint64

// NewSpace returns an empty space.
func NewSpace() Space { return Space(rand.Int64()) }

func (s Space) prefix() []byte { return binary.BigEndian.AppendUint64([]byte{entryPrefix}, uint64(s)) }

// Mark says which state of a table a space describes.
type Mark struct {
	Space    Space
	Snapshot int64
	Files    uint64 // a digest of the snapshot's files
	Key      uint64 // a digest of the key's fields
	// Partial means that some key may have a second row, which the space does not know.
	Partial bool
}

// Index is the store. It opens at first use, and is safe for concurrent use on different spaces.
type Index struct {
	dir, scratch string
	logger       *zap.Logger

	mu      sync.Mutex
	db      *pebble.DB
	options *pebble.Options
	flushed time.Time
	closed  bool
	merging map[Space]*merging
}

// New returns the index that lives under a cache folder. It does no I/O.
func New(cacheDir string, logger *zap.Logger) *Index {
	scratch := filepath.Join(cacheDir, "scratch", strconv.FormatUint(rand.Uint64(), 36))
	return &Index{dir: filepath.Join(cacheDir, folder), scratch: scratch, logger: logger, merging: map[Space]*merging{}}
}

// Scratch is a folder, which need not exist, for this run's temporary files. A later run removes it.
func (x *Index) Scratch() string { return x.scratch }

func (x *Index) open() (*pebble.DB, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.closed {
		return nil, errors.New("the key index is closed")
	}
	if x.db != nil {
		return x.db, nil
	}
	if err := os.MkdirAll(x.dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := pebble.LockDirectory(x.dir, vfs.Default)
	if err != nil {
		return nil, fmt.Errorf("the key index in %s is in use by another process: %w", x.dir, err)
	}
	x.clearLeftovers()
	x.options = x.newOptions(lock)
	if _, err = os.Stat(filepath.Join(x.dir, damagedFile)); err == nil {
		err = errors.New("damage was found during the last run")
	} else {
		x.db, err = openStore(x.dir, x.options)
	}
	if err != nil {
		x.logger.Warn("the key index is unusable and will be rebuilt", zap.Error(err))
		if err = x.wipe(); err == nil {
			x.db, err = openStore(x.dir, x.options)
		}
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the key index in %s: %w", x.dir, err), lock.Close())
	}
	x.flushed = time.Now()
	return x.db, nil
}

// clearLeftovers removes the scratch folders of earlier runs, which the lock proves to have ended, and the indexes
// of other versions, whose keys Erase would not reach.
func (x *Index) clearLeftovers() {
	for own, prefix := range map[string]string{x.scratch: "", x.dir: folderPrefix} {
		entries, _ := os.ReadDir(filepath.Dir(own))
		for _, entry := range entries {
			if entry.Name() != filepath.Base(own) && strings.HasPrefix(entry.Name(), prefix) {
				_ = os.RemoveAll(filepath.Join(filepath.Dir(own), entry.Name()))
			}
		}
	}
}

func (x *Index) wipe() error {
	entries, err := os.ReadDir(x.dir)
	for _, entry := range entries {
		if entry.Name() != "LOCK" {
			err = errors.Join(err, os.RemoveAll(filepath.Join(x.dir, entry.Name())))
		}
	}
	return err
}

type pebbleLogger struct{ *zap.SugaredLogger }

// Infof drops Pebble's routine messages.
func (pebbleLogger) Infof(string, ...any) {}

// Fatalf ends the process, as Pebble demands when it cannot write its list of files.
func (l pebbleLogger) Fatalf(format string, args ...any) {
	l.Fatalw("the key index cannot go on; make room in state.dir and start again, and nothing is lost", "error", fmt.Sprintf(format, args...))
}

func (x *Index) newOptions(lock *pebble.Lock) *pebble.Options {
	options := &pebble.Options{
		CacheSize:           1, // none: a commit reads each block once, and the system caches the files
		DisableWAL:          true,
		FormatMajorVersion:  pebble.FormatNewest,
		Lock:                lock,
		Logger:              pebbleLogger{x.logger.Sugar()},
		MaxManifestFileSize: 1, // see renewManifests
		MaxOpenFiles:        256,
		MemTableSize:        memTableSize,
		// Ingested files arrive in bursts; merging them early would rewrite the same keys again and again.
		L0CompactionThreshold: 16,
		L0StopWritesThreshold: 64,
		EventListener: &pebble.EventListener{
			// Pebble's own reaction is to end the process. Its errors may quote keys, so they are not logged.
			DataCorruption: func(pebble.DataCorruptionInfo) { _ = os.WriteFile(filepath.Join(x.dir, damagedFile), nil, 0o600) },
			BackgroundError: func(error) {
				x.logger.Warn("the key index could not write; check the free space", zap.String("folder", x.dir))
				time.Sleep(time.Second) // Pebble retries at once
			},
		},
	}
	options.Experimental.DisableIngestAsFlushable = func() bool { return true } // that needs the log
	options.Experimental.EnableColumnarBlocks = func() bool { return false }    // rows are quicker to write
	options.Experimental.ReadSamplingMultiplier = -1
	// Random keys cost a block each, so a block is one page or a few small ones, and is read as it lies.
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	options.Levels[0].BlockSize, options.Levels[0].IndexBlockSize = pageSize/4, 4<<10 // the other levels follow
	options.EnsureDefaults()
	return options
}

func openStore(dir string, options *pebble.Options) (*pebble.DB, error) {
	db, err := pebble.Open(dir, options)
	if err != nil {
		return nil, err
	}
	if err := dropUnused(db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func markKey(table string) []byte { return append([]byte{markPrefix}, table...) }

// Mark returns a table's mark, or the zero mark if it has none that can be read.
func (x *Index) Mark(table string) (Mark, error) {
	db, err := x.open()
	if err != nil {
		return Mark{}, err
	}
	var mark Mark
	if value, closer, err := db.Get(markKey(table)); err == nil {
		defer closer.Close()
		if _, err := binary.Decode(value, binary.LittleEndian, &mark); err != nil {
			mark = Mark{}
		}
	}
	return mark, nil
}

// Forget makes a table's index unknown, so that it is rebuilt.
func (x *Index) Forget(table string) {
	if mark, err := x.Mark(table); err == nil && mark.Space != 0 && x.db.Delete(markKey(table), pebble.NoSync) == nil {
		x.Drop(mark.Space)
	}
}

// Rename gives a table's index, if it has one, to another name.
func (x *Index) Rename(from, to string) error {
	mark, err := x.Mark(from)
	if err != nil || mark.Space == 0 {
		return err
	}
	value, err := binary.Append(nil, binary.LittleEndian, mark)
	if err != nil {
		return err
	}
	x.Forget(to)
	batch := x.db.NewBatch()
	defer batch.Close()
	return errors.Join(batch.Delete(markKey(from), nil), batch.Set(markKey(to), value, nil), batch.Commit(pebble.NoSync))
}

// Drop empties a space that no mark names. If that fails, the next start does it.
func (x *Index) Drop(space Space) {
	x.awaitMerging(space, true)
	if db, err := x.open(); err == nil && space != 0 {
		_ = db.DeleteRange(space.prefix(), (space + 1).prefix(), pebble.NoSync)
	}
}

func flush(ctx context.Context, db *pebble.DB) error {
	done, err := db.AsyncFlush()
	if err != nil {
		return err
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// flushSoon starts saving the store's memory if much depends on it, or if the last time is long ago.
func (x *Index) flushSoon(urgent bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if urgent || time.Since(x.flushed) > flushInterval {
		x.flushed = time.Now()
		_, _ = x.db.AsyncFlush()
	}
}

// Close saves the index for the next start.
func (x *Index) Close() error {
	x.mu.Lock()
	isOpen, running := !x.closed && x.db != nil, slices.Collect(maps.Values(x.merging))
	x.closed = true
	for _, m := range running {
		m.cancel()
	}
	x.mu.Unlock()
	for _, m := range running {
		<-m.done
	}
	if !isOpen {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return errors.Join(flush(ctx, x.db), x.db.Close(), x.options.Lock.Close())
}
