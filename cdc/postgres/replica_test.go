package postgres_test

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/postgres"
	"github.com/tailwater-cdc/tailwater/cdc/postgres/internal/backlog"
	"github.com/tailwater-cdc/tailwater/config"
	"github.com/tailwater-cdc/tailwater/internal/testing/testserver"
	"github.com/tailwater-cdc/tailwater/schema"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

const patience = 2 * time.Minute

// row holds printed values by column name. NULL is absent.
type row map[string]string

// replicaTable is a table as a pipeline would keep it: it is copied only when the source asks.
type replicaTable struct {
	shape     schema.Table
	rows      map[string]row
	needsCopy bool
	copies    int
	unread    map[string]bool // the columns whose values are owed
	parts     cdc.PartChange  // and the rows
}

type commit struct {
	place    uint64
	position cdc.Position
	at       time.Time
	rows     int
}

// replica is a handler that applies a stream in memory.
type replica struct {
	*testserver.Database
	t        testing.TB
	ctx      context.Context
	settings config.Source
	id       string
	source   cdc.Source
	cancel   context.CancelFunc
	ended    chan error
	afterGap bool
	precise  bool   // it believes proofs, and reads only the columns and parts that it is told to
	withheld string // a column's name
	limits   backlog.Limits
	logger   *zap.Logger
	onRow    func() // unless nil, it is called before each row
	onCommit func() // and this after each transaction with rows

	mu                 sync.Mutex // held from Begin to Commit
	open               bool
	place              uint64
	rows               int // of the open transaction
	shapes, mostShapes int // of the open transaction, and of any
	position           cdc.Position
	tables             map[string]*replicaTable
	builder            *cdc.Builder
	building           string
	events             []string
	commits            []commit        // of the transactions with rows
	costs              []string        // what a precise replica derived or read
	values             map[string]bool // every "column=value" that the log delivered
}

func newReplica(t testing.TB, db *testserver.Database) *replica {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	id := make([]byte, 8)
	_, _ = rand.Read(id)
	r := &replica{Database: db, t: t, ctx: ctx, settings: config.Source{URL: db.URL, KeyGuard: true}, id: hex.EncodeToString(id),
		tables: map[string]*replicaTable{}, values: map[string]bool{}, limits: backlog.DefaultLimits()}
	if *alwaysCatchUp {
		r.limits = eager()
	}
	t.Cleanup(func() { r.stop(); cancel() })
	return r
}

func sharedReplica(t testing.TB, variant testserver.Variant) *replica {
	return newReplica(t, testserver.Shared(t, variant).NewDatabase(t))
}

func selects(name schema.Name) bool {
	return name.Schema == "public" && !strings.HasPrefix(name.Table, "tmp_")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *replica) exec(sql string) {
	r.t.Helper()
	r.Exec(r.t, strings.ReplaceAll(sql, "$own", "tailwater_"+r.id))
}

func (r *replica) query(sql string) (answer string) {
	r.t.Helper()
	must(r.t, r.DB().QueryRowContext(r.ctx, strings.ReplaceAll(sql, "$own", "tailwater_"+r.id)).Scan(&answer))
	return answer
}

func (r *replica) connect() cdc.Source {
	r.t.Helper()
	source, err := postgres.OpenWithin(r.ctx, r.settings, cdc.Options{PipelineID: r.id, Logger: r.logger}, r.limits)
	must(r.t, err)
	r.t.Cleanup(func() { _ = source.Close() })
	return source
}

func (r *replica) start() {
	r.t.Helper()
	if r.source != nil {
		return
	}
	source := r.connect()
	if r.position.Seq == 0 {
		var err error
		r.position, err = source.Start(r.ctx)
		must(r.t, err)
	}
	from := cdc.Resume{Position: r.position, Selects: selects, AfterGap: r.afterGap}
	var handler cdc.Handler = r
	if r.precise {
		handler = preciseReplica{r}
		from.Withholds = func(_ schema.Name, column string) bool { return column == r.withheld }
	}
	for _, table := range r.tables {
		from.Tables = append(from.Tables, cdc.Known{Shape: table.shape, Through: r.position.Seq})
	}
	ctx, cancel := context.WithCancel(r.ctx)
	r.source, r.cancel, r.ended, r.afterGap = source, cancel, make(chan error, 1), false
	go func() {
		err := source.Stream(ctx, from, handler)
		if r.open {
			r.open, r.builder = false, nil
			r.mu.Unlock()
		}
		r.ended <- err
	}()
}

func (r *replica) stop() {
	if r.source != nil {
		r.cancel()
		<-r.ended
		_ = r.source.Close()
		r.source = nil
	}
}

// failure starts the stream if need be, and returns why it ends.
func (r *replica) failure() error {
	r.start()
	err := <-r.ended
	r.ended <- err
	r.stop()
	return err
}

// sync catches up, copies what must be copied, and fails unless every followed table equals a fresh copy.
// Nothing may be writing meanwhile.
func (r *replica) sync() {
	r.t.Helper()
	r.start()
	must(r.t, r.source.Fence(r.ctx))
	for _, name := range r.followed() {
		r.mu.Lock()
		table, at := r.tables[name], r.position
		shape, needsCopy := table.shape, table.needsCopy
		table.needsCopy = false
		r.mu.Unlock()
		if needsCopy {
			must(r.t, r.source.Follow(r.ctx, shape, at))
		}
		fresh := r.read(shape, cdc.Range{})
		must(r.t, r.source.Fence(r.ctx))
		r.mu.Lock()
		if needsCopy {
			table.rows = fresh
			table.copies++
		} else {
			r.mendParts(table, fresh)
		}
		table.unread, table.parts = nil, cdc.PartChange{}
		equal, again := maps.EqualFunc(table.rows, fresh, maps.Equal), table.needsCopy
		report := fmt.Sprintf("%s is\n%.600v\nand its source\n%.600v\nafter %q", name, table.rows, fresh, r.events)
		r.mu.Unlock()
		if !equal || again {
			r.t.Fatalf("(needs another copy: %v) %s", again, report)
		}
	}
}

func (r *replica) followed() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.tables)), func(name string) bool { return !followable(r.tables[name].shape) })
}

func followable(shape schema.Table) bool { return shape.Unfollowable == "" && len(shape.Key()) > 0 }

// table returns a table's present state, which is zero if it is unknown.
func (r *replica) table(name string) replicaTable {
	r.mu.Lock()
	defer r.mu.Unlock()
	if table := r.tables[name]; table != nil {
		return *table
	}
	return replicaTable{}
}

// takeEvents returns the drops, stale notices and changes of columns since the last call.
func (r *replica) takeEvents() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	events := r.events
	r.events = nil
	return events
}

func (r *replica) read(shape schema.Table, keys cdc.Range) map[string]row {
	r.t.Helper()
	table := &replicaTable{shape: shape, rows: map[string]row{}}
	builder := table.builder(map[string]bool{})
	must(r.t, r.source.ReadRange(r.ctx, shape, keys, builder))
	must(r.t, builder.Flush())
	return table.rows
}

func (t *replicaTable) key(values row) string {
	var parts []string
	for _, c := range t.shape.Key() {
		parts = append(parts, values[c.Name])
	}
	if parts == nil {
		return fmt.Sprint(len(t.rows))
	}
	return strings.Join(parts, "|")
}

func (t *replicaTable) builder(seen map[string]bool) *cdc.Builder {
	fields := make([]cdc.Field, len(t.shape.Columns))
	for i, c := range t.shape.Columns {
		fields[i].Column = c
	}
	return cdc.NewBuilder(fields, func(batch cdc.Batch) error {
		var moved row
		for i, op := range batch.Ops {
			values := row{}
			for ordinal, v := range batch.Vectors {
				if name := fields[ordinal].Column.Name; v.Values.IsValid(i) {
					values[name] = v.Values.ValueStr(i)
					seen[name+"="+values[name]] = true
				}
			}
			key := t.key(values)
			previous := t.rows[key]
			if moved != nil {
				previous, moved = moved, nil
			}
			for ordinal, v := range batch.Vectors {
				if name := fields[ordinal].Column.Name; slices.Contains(v.Unchanged, int32(i)) {
					values[name] = previous[name]
				}
			}
			if delete(t.rows, key); op == cdc.Upsert {
				t.rows[key] = values
			} else if op == cdc.Move {
				moved = previous
			}
		}
		return nil
	})
}

func (r *replica) flush() {
	if r.builder != nil {
		_ = r.builder.Flush() // the builder's emit never fails
		r.builder = nil
	}
}

func (r *replica) Begin(place uint64) {
	r.mu.Lock()
	r.open, r.place, r.rows, r.shapes = true, place, 0, 0
	if place < r.position.Seq {
		r.t.Errorf("a transaction's place %d is below the last commit %d", place, r.position.Seq)
	}
}

func (r *replica) Commit(position cdc.Position, at time.Time) error {
	if !r.open {
		r.mu.Lock()
	}
	defer r.mu.Unlock()
	r.flush()
	if r.open && r.rows > 0 {
		r.commits = append(r.commits, commit{r.place, position, at, r.rows})
		if r.onCommit != nil {
			r.onCommit()
		}
	}
	r.open = false
	if position.Seq < r.position.Seq {
		return fmt.Errorf("the position went back from %d to %d", r.position.Seq, position.Seq)
	}
	r.position = position
	return nil
}

func (r *replica) Rows(name schema.Name) *cdc.Builder {
	if r.rows++; r.onRow != nil {
		r.onRow()
	}
	if r.builder == nil || r.building != name.Table {
		r.flush()
		r.builder, r.building = r.tables[name.Table].builder(r.values), name.Table
	}
	return r.builder
}

func (r *replica) Truncate(name schema.Name) error {
	r.flush()
	clear(r.tables[name.Table].rows)
	return nil
}

func (r *replica) Shape(seen cdc.Observation) error {
	r.flush()
	r.shapes++
	r.mostShapes = max(r.mostShapes, r.shapes)
	name := seen.Table.Name.Table
	table := r.tables[name]
	if table == nil {
		table = &replicaTable{}
		r.tables[name] = table
	}
	before, rows := table.shape, table.rows
	table.shape, table.rows = seen.Table, map[string]row{}
	if seen.Lineage == nil {
		table.needsCopy = true
		r.events = append(r.events, strings.TrimSuffix("new "+name+" from "+seen.RenamedFrom.Table, " from "))
		return nil
	}
	var keyBefore, keyNow, changes []string
	for _, c := range before.Key() {
		keyBefore = append(keyBefore, c.Name)
	}
	keyNow = make([]string, len(seen.Table.Key()))
	unread := map[string]bool{}
	for i, c := range seen.Table.Columns {
		was := seen.Lineage[i]
		if c.Key > 0 {
			keyNow[c.Key-1] = was.Was
		}
		if table.unread[was.Was] || was.Unlogged && was.Proof == nil {
			unread[c.Name] = true
		}
		table.needsCopy = table.needsCopy || was.Unlogged && (!r.precise || c.Key > 0)
		if old, _ := before.Named(was.Was); was.Was != c.Name || old.Declared != c.Declared {
			changes = append(changes, was.Was+">"+c.Name)
		}
	}
	for _, c := range before.Columns {
		if !slices.ContainsFunc(seen.Lineage, func(l cdc.Lineage) bool { return l.Was == c.Name }) {
			changes = append(changes, c.Name+">")
		}
	}
	table.unread = unread
	if changes != nil {
		r.events = append(r.events, name+" "+strings.Join(changes, " "))
	}
	table.needsCopy = table.needsCopy || !slices.Equal(keyBefore, keyNow) || !followable(before)
	for _, old := range rows {
		values := row{}
		for i, c := range seen.Table.Columns {
			if value, ok := old[seen.Lineage[i].Was]; ok {
				values[c.Name] = value
			}
		}
		table.rows[table.key(values)] = values
	}
	if r.precise {
		return r.believe(table, seen)
	}
	return nil
}

func (r *replica) Drop(name schema.Name, _ string) error {
	r.flush()
	delete(r.tables, name.Table)
	r.events = append(r.events, "drop "+name.Table)
	return nil
}

func (r *replica) Stale(name schema.Name, _ string) error {
	r.flush()
	r.tables[name.Table].needsCopy = true
	r.events = append(r.events, "stale "+name.Table)
	return nil
}

func (*replica) Cascade(cdc.Cascade) error {
	return errors.New("PostgreSQL logs the rows of a cascade")
}
