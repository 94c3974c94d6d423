//go:build unix

package cdctest

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap/zaptest"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/config"
	"github.com/tailwater-cdc/tailwater/internal/testing/testserver"
	"github.com/tailwater-cdc/tailwater/schema"
)

// Opener is a source's constructor.
type Opener func(context.Context, config.Source, cdc.Options) (cdc.Source, error)

// patience is long enough for a very busy machine.
const patience = 2 * time.Minute

// Rig is the least that drives a source as a pipeline does. Nothing is written to the database while it syncs.
type Rig struct {
	*Recorder
	DB       *testserver.Database // nil on another Database
	Settings config.Source
	Selects  cdc.Selector // by default the database's schema, except for tables whose names start with "_"
	Source   cdc.Source   // replaced by Stop
	Precise  bool         // streams go to a cdc.PreciseHandler, which takes a proof in place of a copy

	t       testing.TB
	db      Database
	schema  string
	open    Opener
	options cdc.Options
	cancel  context.CancelFunc
	ended   chan error
}

// Database runs the statements whose changes a source reports.
type Database interface {
	Exec(t testing.TB, statements string)
}

// NewRig opens a source on a server's database. The first Sync starts its log.
func NewRig(t testing.TB, db *testserver.Database, open Opener) *Rig {
	t.Helper()
	r := NewRigOn(t, db, db.Schema, db.URL, open)
	r.DB = db
	return r
}

// NewRigOn is NewRig for any database, whose unqualified tables go into that schema.
func NewRigOn(t testing.TB, db Database, inSchema, url string, open Opener) *Rig {
	t.Helper()
	id := make([]byte, 8)
	_, _ = rand.Read(id) // it never fails
	r := &Rig{
		Settings: config.Source{URL: url, KeyGuard: true}, t: t, db: db, schema: inSchema, open: open,
		Selects: func(name schema.Name) bool { return name.Schema == inSchema && !strings.HasPrefix(name.Table, "_") },
		options: cdc.Options{PipelineID: hex.EncodeToString(id), TempDir: t.TempDir(), Logger: zaptest.NewLogger(t)},
	}
	r.connect()
	t.Cleanup(func() {
		r.disconnect()
		if r.Recorder != nil && len(r.Faults()) > 0 {
			t.Errorf("the source broke the contract:\n%s", strings.Join(r.Faults(), "\n"))
		}
	})
	return r
}

// Context ends with the test, or when something has taken far too long.
func (r *Rig) Context() context.Context {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	r.t.Cleanup(cancel)
	return ctx
}

// Must fails the test at an error.
func (r *Rig) Must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// Exec runs statements on the database's session.
func (r *Rig) Exec(statements string) {
	r.t.Helper()
	r.db.Exec(r.t, statements)
}

// Name names a table of the database.
func (r *Rig) Name(table string) schema.Name { return schema.Name{Schema: r.schema, Table: table} }

// Table returns what is held of a table. It is the zero Table if none was announced.
func (r *Rig) Table(table string) Table { return r.Tables()[r.Name(table)] }

func (r *Rig) connect() {
	r.t.Helper()
	source, err := r.open(r.Context(), r.Settings, r.options)
	r.Must(err)
	r.Source = source
}

func (r *Rig) disconnect() {
	if r.cancel != nil {
		r.cancel()
		if err := <-r.ended; err == nil {
			r.t.Error("Stream returned nil")
		}
		r.cancel = nil
	}
	if err := r.Source.Close(); err != nil {
		r.t.Error(err)
	}
}

// Stop ends the stream and opens the source anew, so that the next Sync meets a backlog.
func (r *Rig) Stop() {
	r.t.Helper()
	r.disconnect()
	r.connect()
}

// Stream starts to stream from a chosen place.
func (r *Rig) Stream(from cdc.Resume) {
	ctx, cancel := context.WithCancel(r.t.Context())
	source, ended := r.Source, make(chan error, 1)
	r.cancel, r.ended = cancel, ended
	var handler cdc.Handler = r.Recorder
	if r.Precise {
		handler = precise{r.Recorder}
	}
	go func() { ended <- source.Stream(ctx, from, handler) }()
}

// Fence streams, if nothing does yet, and waits for all that is committed.
func (r *Rig) Fence() error {
	if r.Recorder == nil {
		start, err := r.Source.Start(r.Context())
		if err != nil {
			return err
		}
		r.Recorder = NewRecorder(start)
	}
	if r.cancel == nil {
		r.Stream(r.Resume(r.Selects))
	}
	return r.Source.Fence(r.Context())
}

// Sync catches up, and copies the tables that need it.
func (r *Rig) Sync() {
	r.t.Helper()
	for range 10 {
		r.Must(r.Fence())
		copied := false
		for name, table := range r.Tables() {
			if table.followed() && (table.copyFor != "" || table.cascaded) {
				copied = true
				r.copy(name, table)
			}
		}
		if !copied {
			return
		}
	}
	r.t.Fatal("the tables keep needing copies")
}

func (t Table) followed() bool {
	return !t.Dropped && len(t.Shape.Key()) > 0 && t.Shape.Unfollowable == ""
}

func (r *Rig) copy(name schema.Name, table Table) {
	r.t.Helper()
	fresh := Table{Shape: table.Shape, rows: map[string][]string{}}
	builder := NewBuilder(table.Shape, func(batch cdc.Batch) { fresh.apply(batch) })
	err := r.Source.Follow(r.Context(), table.Shape, r.Position())
	if err == nil {
		err = r.Source.ReadRange(r.Context(), table.Shape, cdc.Range{}, builder)
	}
	if errors.Is(err, cdc.ErrShapeMoved) {
		return
	}
	r.Must(errors.Join(err, builder.Flush()))
	r.mu.Lock()
	defer r.mu.Unlock()
	held := r.tables[name]
	if held.copyFor != "" {
		held.Copies = append(slices.Clip(held.Copies), held.copyFor)
	}
	held.rows, held.copyFor, held.cascaded = fresh.rows, "", false
}

// Read returns the sorted rows that a read adds to a builder.
func (r *Rig) Read(shape schema.Table, read func(*cdc.Builder) error) ([]string, error) {
	var rows []string
	builder := NewBuilder(shape, func(batch cdc.Batch) {
		for i := range batch.Len() {
			rows = append(rows, strings.Join(Text(batch, i), "|"))
		}
	})
	err := errors.Join(read(builder), builder.Flush())
	slices.Sort(rows)
	return rows, err
}

// ReadRange returns the sorted rows of a range.
func (r *Rig) ReadRange(shape schema.Table, keys cdc.Range) ([]string, error) {
	return r.Read(shape, func(into *cdc.Builder) error { return r.Source.ReadRange(r.Context(), shape, keys, into) })
}

// Equal syncs, and requires the shapes and the rows that the stream led to to be those that the source reads now.
func (r *Rig) Equal() {
	r.t.Helper()
	r.Sync()
	shapes, err := r.Source.Tables(r.Context(), r.Selects)
	r.Must(err)
	tables := r.Tables()
	for _, shape := range shapes {
		table := tables[shape.Name]
		delete(tables, shape.Name)
		if table.Dropped || !reflect.DeepEqual(table.Shape.Columns, shape.Columns) || table.Shape.Comment != shape.Comment {
			r.t.Fatalf("%s (dropped: %t)\nis announced as %+v\nand is really   %+v", shape.Name, table.Dropped, table.Shape.Columns, shape.Columns)
		}
		if table.followed() {
			rows, err := r.ReadRange(table.Shape, cdc.Range{})
			r.Must(err)
			r.Same("rows of "+shape.Name.String(), table.Rows(), rows)
		}
	}
	for name, table := range tables {
		if !table.Dropped && r.Selects(name) {
			r.t.Fatalf("%s is gone, and was not dropped", name)
		}
	}
}

// Same requires two lists to be equal.
func (r *Rig) Same(what string, got, want []string) {
	r.t.Helper()
	if slices.Equal(got, want) {
		return
	}
	i := 0
	for i < min(len(got), len(want)) && got[i] == want[i] {
		i++
	}
	r.t.Fatalf("%s: %d in place of %d, differing from number %d\n got %.900q\nwant %.900q",
		what, len(got), len(want), i+1, got[i:min(i+2, len(got))], want[i:min(i+2, len(want))])
}

// WantRows requires a table to hold exactly these rows.
func (r *Rig) WantRows(table string, rows ...string) {
	r.t.Helper()
	r.Same("rows of "+table, r.Table(table).Rows(), slices.Sorted(slices.Values(rows)))
}

// WantCopies requires a table to have been copied so many times, the first included.
func (r *Rig) WantCopies(table string, count int) {
	r.t.Helper()
	if copies := r.Table(table).Copies; len(copies) != count {
		r.t.Fatalf("%s was copied %d times, not %d: %q", table, len(copies), count, copies)
	}
}
