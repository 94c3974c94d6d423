package catalog

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	_ "modernc.org/sqlite" // registers the driver

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/config"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/store"
)

// sqliteRegister is the embedded catalog. Its file appears with the first table.
type sqliteRegister struct {
	path     string
	catalog  string
	readOnly bool

	mu     sync.Mutex
	tables sqlTables // with no db until the file has been seen
}

func newSQLite(settings config.Iceberg, readOnly bool) *sqliteRegister {
	return &sqliteRegister{path: filepath.Join(settings.Warehouse, "catalog.db"), catalog: settings.Catalog.Name, readOnly: readOnly}
}

func openSQLite(path, options string) (*sql.DB, error) {
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: path}).EscapedPath()+
		"?_pragma=busy_timeout(30000)&_pragma=synchronous(FULL)&_txlock=immediate&"+options)
	if err == nil {
		db.SetMaxOpenConns(1)
	}
	return db, err
}

// open returns tables without a db if there is no catalog and none is to be created.
func (s *sqliteRegister) open(ctx context.Context, create bool) (sqlTables, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tables.db != nil {
		return s.tables, nil
	}
	_, err := os.Stat(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		if !create {
			return sqlTables{}, nil
		}
		err = s.create(ctx)
	}
	if err == nil {
		options := "mode=rw" // a connection in mode ro would leave SQLite's side files behind
		if s.readOnly {
			options += "&_pragma=query_only(1)"
		}
		s.tables.catalog = s.catalog
		s.tables.db, err = openSQLite(s.path, options)
	}
	if err != nil {
		return sqlTables{}, fmt.Errorf("open the catalog: %w", err)
	}
	return s.tables, nil
}

// create makes the file appear whole, so that a reader never finds it without its tables.
func (s *sqliteRegister) create(ctx context.Context) error {
	if err := store.MakeFolder(filepath.Dir(s.path)); err != nil {
		return err
	}
	draft := s.path + "." + rand.Text()
	defer os.Remove(draft)
	db, err := openSQLite(draft, "mode=rwc")
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "BEGIN;"+createTables+"; COMMIT; PRAGMA journal_mode = WAL")
	if err = errors.Join(err, db.Close()); err != nil {
		return err
	}
	if err := os.Link(draft, s.path); err != nil && !errors.Is(err, fs.ErrExist) {
		if err := os.Rename(draft, s.path); err != nil { // the file system has no links
			return err
		}
	}
	return store.Sync(filepath.Dir(s.path))
}

func (s *sqliteRegister) get(ctx context.Context, name Name) (string, error) {
	tables, err := s.open(ctx, false)
	if tables.db == nil {
		return "", err
	}
	return tables.get(ctx, name)
}

func (s *sqliteRegister) swap(ctx context.Context, name Name, previous string, next *Head) error {
	tables, err := s.open(ctx, true)
	if err != nil {
		return err
	}
	return tables.swap(ctx, name, previous, next)
}

func (s *sqliteRegister) check(ctx context.Context, _ func(dropper) []cdc.Finding) []cdc.Finding {
	if _, err := os.Stat(s.path); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	db, err := openSQLite(s.path, "mode=rw")
	if err == nil {
		defer db.Close()
		err = sqlTables{db, s.catalog}.rehearse(ctx, func(context.Context, *sql.Tx) error { return nil })
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", s.path, err)
	}
	return finding(catalogSubject, err, "Make the file writable for this user. If it is no Iceberg catalog, choose another warehouse.")
}

func (s *sqliteRegister) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tables.db == nil {
		return nil
	}
	return s.tables.close()
}
