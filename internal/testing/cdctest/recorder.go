//go:build unix

// Package cdctest tests sources against the contract of package cdc, on real servers.
package cdctest

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/schema"
)

// Recorder is a cdc.Handler that checks the order of its calls, and keeps what committed transactions delivered.
type Recorder struct {
	mu       sync.Mutex
	position cdc.Position
	tables   map[schema.Name]*Table
	cascades []cdc.Cascade
	faults   []string

	// These belong to the stream's goroutine.
	open    bool
	place   uint64
	hasRows bool
	shapes  map[schema.Name]schema.Table // as announced, committed or not
	builder *cdc.Builder
	pending []func()
}

// NewRecorder returns a recorder that stands at a position and knows no table.
func NewRecorder(at cdc.Position) *Recorder {
	return &Recorder{position: at, tables: map[schema.Name]*Table{}, shapes: map[schema.Name]schema.Table{}}
}

// Resume forgets an open transaction, and returns where a new stream starts. No stream may be running.
func (r *Recorder) Resume(selects cdc.Selector) cdc.Resume {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open, r.builder, r.pending = false, nil, nil
	clear(r.shapes)
	resume := cdc.Resume{Position: r.position, Selects: selects}
	for name, table := range r.tables {
		if !table.Dropped {
			r.shapes[name] = table.Shape
			resume.Tables = append(resume.Tables, cdc.Known{Shape: table.Shape, Through: r.position.Seq})
		}
	}
	return resume
}

// Rewind moves the position, and leaves the tables as they are. No stream may be running.
func (r *Recorder) Rewind(to cdc.Position) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.position = to
}

// Position is that of the last Commit.
func (r *Recorder) Position() cdc.Position {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.position
}

// Tables returns a copy of every table that was ever announced.
func (r *Recorder) Tables() map[schema.Name]Table {
	r.mu.Lock()
	defer r.mu.Unlock()
	tables := map[schema.Name]Table{}
	for name, table := range r.tables {
		snapshot := *table
		snapshot.rows = maps.Clone(table.rows)
		tables[name] = snapshot
	}
	return tables
}

// Cascades returns those that were delivered.
func (r *Recorder) Cascades() []cdc.Cascade {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.cascades)
}

// Faults describes each call that broke the contract.
func (r *Recorder) Faults() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.faults)
}

func (r *Recorder) require(ok bool, format string, arguments ...any) {
	if !ok {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.faults = append(r.faults, fmt.Sprintf(format, arguments...))
	}
}

// call ends the last builder's turn.
func (r *Recorder) call(method string) {
	r.require(r.open || method == "Commit", "%s outside a transaction", method)
	if builder := r.builder; builder != nil {
		r.builder = nil
		_ = builder.Flush() // its emit never fails
	}
}

func (r *Recorder) atCommit(method string, name schema.Name, change func(*Table)) error {
	r.call(method)
	_, announced := r.shapes[name]
	if r.require(announced, "%s of %s, which is not announced", method, name); announced {
		r.pending = append(r.pending, func() { change(r.tables[name]) })
	}
	return nil
}

// Begin implements cdc.Handler.
func (r *Recorder) Begin(place uint64) {
	r.require(!r.open, "Begin inside a transaction")
	r.require(place >= r.Position().Seq, "Begin at %d, after a Commit at %d", place, r.Position().Seq)
	r.open, r.place, r.hasRows = true, place, false
}

// Rows implements cdc.Handler.
func (r *Recorder) Rows(name schema.Name) *cdc.Builder {
	r.call("Rows")
	shape, announced := r.shapes[name]
	if r.require(announced, "Rows of %s, which is not announced", name); len(shape.Key()) == 0 {
		return nil
	}
	r.hasRows = true
	r.builder = NewBuilder(shape, func(batch cdc.Batch) {
		r.pending = append(r.pending, func() { r.faults = append(r.faults, r.tables[name].apply(batch)...) })
	})
	return r.builder
}

// Truncate implements cdc.Handler.
func (r *Recorder) Truncate(name schema.Name) error {
	return r.atCommit("Truncate", name, func(t *Table) { clear(t.rows) })
}

// Shape implements cdc.Handler.
func (r *Recorder) Shape(seen cdc.Observation) error {
	return r.shape(seen, make([]derivation, len(seen.Lineage)))
}

func (r *Recorder) shape(seen cdc.Observation, proven []derivation) error {
	r.call("Shape")
	name := seen.Table.Name
	before := r.shapes[name]
	r.require(seen.Lineage == nil || len(seen.Lineage) == len(seen.Table.Columns), "the lineage of %s has the wrong length", name)
	for _, lineage := range seen.Lineage {
		_, existed := before.Named(lineage.Was)
		r.require(existed || lineage.Was == "", "the lineage of %s names %s, which it did not have", name, lineage.Was)
	}
	r.shapes[name] = seen.Table
	r.pending = append(r.pending, func() {
		if r.tables[name] == nil {
			r.tables[name] = &Table{}
		}
		r.tables[name].reshape(seen, proven)
	})
	return nil
}

// Drop implements cdc.Handler.
func (r *Recorder) Drop(name schema.Name, _ string) error {
	defer delete(r.shapes, name)
	return r.atCommit("Drop", name, func(t *Table) { t.Dropped, t.Drops = true, t.Drops+1 })
}

// Stale implements cdc.Handler.
func (r *Recorder) Stale(name schema.Name, reason string) error {
	return r.atCommit("Stale", name, func(t *Table) { t.needCopy(reason) })
}

// Cascade implements cdc.Handler.
func (r *Recorder) Cascade(cascade cdc.Cascade) error {
	r.call("Cascade")
	r.pending = append(r.pending, func() {
		r.cascades = append(r.cascades, cascade)
		for _, link := range cascade.Links {
			if child := r.tables[link.Child]; child != nil {
				child.cascaded = true
			}
		}
	})
	return nil
}

// Commit implements cdc.Handler.
func (r *Recorder) Commit(position cdc.Position, _ time.Time) error {
	r.call("Commit")
	r.require(position.Seq >= r.Position().Seq, "Commit at %d, after one at %d", position.Seq, r.Position().Seq)
	r.require(!r.open || !r.hasRows || r.place < position.Seq, "rows at %d, with a Commit at %d", r.place, position.Seq)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, change := range r.pending {
		change()
	}
	r.position, r.open, r.pending = position, false, nil
	return nil
}
