// Package lake joins the catalog, the files and the key index into the tables of a sink.
package lake

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/parquet/compress"
	lru "github.com/hashicorp/golang-lru/v2"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/config"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/catalog"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/datafile"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/index"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/layout"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/store"
)

const (
	defaultMemory  = 128 << 20
	maxCompactions = 2
	recentHeads    = 64
)

var errReadOnly = errors.New("the destination was opened for reading only")

type lake struct {
	settings  config.Iceberg
	options   sink.Options
	now       func() time.Time
	catalog   catalog.Catalog
	warehouse *warehouse
	heads     *lru.Cache[string, *catalog.Head] // saves busy tables from parsing what they have just written
	index     *index.Index
	scratch   string

	// A writer holds a window, two row groups and a buffer of keys: three sixteenths of the memory. A chunk and a
	// compaction hold less.
	windowSize, keyBufferSize int64
	encoding                  datafile.Encoding
	compactions               *semaphore.Weighted

	mu     sync.Mutex
	tables map[schema.Name]*lakeTable
}

// Open returns a sink that reads the time from a clock.
func Open(settings config.Iceberg, options sink.Options, now func() time.Time) (sink.Sink, error) {
	settings, err := withDefaults(settings)
	if err != nil {
		return nil, err
	}
	options.Logger = cmp.Or(options.Logger, zap.NewNop())
	memory := cmp.Or(options.MemoryLimit, defaultMemory)
	s := &lake{settings: settings, options: options, now: now, tables: map[schema.Name]*lakeTable{},
		warehouse:  newWarehouse(settings, options.Notes),
		index:      index.New(options.CacheDir, options.Logger),
		windowSize: memory / 32, keyBufferSize: memory / 32, compactions: semaphore.NewWeighted(maxCompactions),
		encoding: datafile.Encoding{Codec: codecOf(settings), Overlap: true, GroupSize: min(memory/16, 256<<20), Large: new(sync.Mutex)}}
	if s.scratch = s.index.Scratch(); options.ReadOnly {
		s.scratch = filepath.Join(os.TempDir(), "tailwater-"+rand.Text()) // only Check uses it
	}
	if s.heads, err = lru.New[string, *catalog.Head](recentHeads); err != nil {
		return nil, err
	}
	if s.catalog, err = catalog.Open(settings, s.scratch, options.ReadOnly); err != nil {
		return nil, err
	}
	return s, nil
}

// codecOf prefers Zstandard for an object store, where the bytes that it saves cost more than the time that it takes.
func codecOf(s config.Iceberg) compress.Compression {
	inFolder := s.Warehouse != "" && store.IsLocal(s.Warehouse)
	if s.Compression == "snappy" || s.Compression != "zstd" && inFolder {
		return compress.Codecs.Snappy
	}
	return compress.Codecs.Zstd
}

// withDefaults completes settings that did not come from a file.
func withDefaults(s config.Iceberg) (config.Iceberg, error) {
	s.Namespace, s.Table = cmp.Or(s.Namespace, "{schema}"), cmp.Or(s.Table, "{table}")
	s.Catalog.Type, s.Catalog.Name = cmp.Or(s.Catalog.Type, config.CatalogSQLite), cmp.Or(s.Catalog.Name, "tailwater")
	if s.Upkeep.MaxSnapshots == 0 {
		s.Upkeep = config.IcebergUpkeep{MaxSnapshots: 100, MaxSnapshotAge: 7 * 24 * time.Hour, ReaderGrace: 15 * time.Minute}
	}
	s.Format = cmp.Or(s.Format, 2)
	var err error
	switch {
	case s.Warehouse == "" && s.Catalog.Type == config.CatalogREST:
	case s.Warehouse == "" || !store.IsLocal(s.Warehouse) && s.Catalog.Type == config.CatalogSQLite:
		err = errors.New("destination.iceberg.warehouse must name a folder, or an object store with a catalog other than sqlite")
	case store.IsLocal(s.Warehouse):
		s.Warehouse, err = filepath.Abs(store.LocalPath(s.Warehouse))
	default:
		s.Warehouse = strings.TrimRight(s.Warehouse, "/")
	}
	return s, err
}

func (s *lake) Check(ctx context.Context, tables ...schema.Name) []cdc.Finding {
	if absent, ok := errors.AsType[*away](s.warehouse.check(ctx, false)); ok {
		return []cdc.Finding{{Subject: "destination.iceberg.warehouse", Problem: absent.problem, Remedy: absent.remedy}}
	}
	probe := "tailwater_check_" + strings.ToLower(rand.Text()[:8])
	name, proposal := s.nameOf(schema.Name{Schema: "tailwater_check", Table: probe}), ""
	if name.Table = probe; s.settings.Warehouse != "" {
		proposal = s.settings.Warehouse + "/" + probe
	}
	if s.options.ReadOnly {
		defer os.Remove(s.scratch)
	}
	return append(s.catalog.Check(ctx, name, proposal), s.checkTables(ctx, tables)...)
}

func (s *lake) Locate(name schema.Name) sink.Location {
	at := s.nameOf(name)
	return sink.Location{SchemaURI: "iceberg:" + s.settings.Catalog.Name + "/" + strings.Join(at.Namespace, "."), Table: at.Table}
}

func (s *lake) CanAlter(from, to sink.Column) bool {
	return layout.Promotes(from.Type, to.Type)
}

func (s *lake) Table(name schema.Name) sink.Table { return s.table(name) }

func (s *lake) table(name schema.Name) *lakeTable {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tables[name] == nil {
		s.tables[name] = newTable(s, s.nameOf(name))
	}
	return s.tables[name]
}

func (s *lake) Close() error {
	return errors.Join(s.index.Close(), s.catalog.Close(), os.RemoveAll(s.scratch))
}

func (s *lake) newChanges() *index.Changes { return index.NewChanges(s.scratch, s.keyBufferSize) }
