package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/engine/convert"
	"github.com/tailwater-cdc/tailwater/internal/engine/ingest"
	"github.com/tailwater-cdc/tailwater/internal/engine/keep"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

// This file turns an attempt's plan into what the source is asked for, and what the sink is told.

// errWiden means that a plan cannot be carried out, and that a larger one may be.
var errWiden = errors.New("the backfill has to read more")

// openShadow opens the attempt's shadow, on its base if it has one.
func (w *Worker) openShadow(ctx context.Context, record *follow.Table) (sink.Shadow, error) {
	attempt := record.Attempt()
	if attempt.Plan == nil {
		return w.destination().Shadow(ctx, attempt.ID, attempt.Shape)
	}
	rebuilder, able := w.destination().(sink.Rebuilder)
	if !able {
		return nil, fmt.Errorf("%w: this destination cannot rewrite a table from its own rows", errWiden)
	}
	plan, err := w.sinkPlan(record)
	if err == nil {
		err = w.awaitOrigin(ctx, attempt.Plan.From)
	}
	if err == nil {
		err = w.checkSample(ctx, record)
	}
	if err != nil {
		return nil, err
	}
	return rebuilder.Rebuild(ctx, attempt.ID, attempt.Shape, plan)
}

func (w *Worker) sinkPlan(record *follow.Table) (sink.Plan, error) {
	attempt := record.Attempt()
	p := attempt.Plan
	plan := sink.Plan{Read: p.Read, Cleared: p.Cleared, Whole: readsWholeRows(p), Complete: readsEveryKey(p)}
	if p.From != nil {
		plan.From = p.From.Destination
	}
	for i := 0; i < len(p.Lost) && !plan.Complete; i++ {
		plan.Within = append(plan.Within, *p.Lost[i].Bounds)
	}
	for _, step := range convert.Compose(p.Steps) {
		derivation := sink.Derivation{Column: step.Column, Labels: step.Labels}
		if step.Fill != nil {
			column, _ := attempt.Shape.Column(step.Column)
			v, _ := step.Fill.Vector(step.Column)
			row := cdc.Batch{Ops: []cdc.Op{cdc.Upsert}, Vectors: []cdc.Vector{v}}
			row, err := convert.Faithfully(row, sink.Shape{Columns: []sink.Column{column}}, record.Rules.Types)
			if err != nil || len(row.Vectors[0].Substituted) > 0 {
				return plan, fmt.Errorf("%w: the default of column %q has no exact form", errWiden, column.Name)
			}
			derivation.Fill = row.Vectors[0].Values
		}
		plan.Derived = append(plan.Derived, derivation)
	}
	plan.Derived = w.conversions(plan.Derived, follow.Carry{Hash: p.Hash, Text: p.Text, Aside: p.Aside})
	if p.Keep != nil {
		plan.Afresh, plan.Keeping = p.Afresh, keep.Plan(attempt.Shape, *p.Keep, p.Aside, attempt.At)
	}
	return plan, nil
}

// conversions adds those of a Carry to some derivations. They replace any other of the same column.
func (w *Worker) conversions(derived []sink.Derivation, c follow.Carry) []sink.Derivation {
	derived = slices.DeleteFunc(derived, func(d sink.Derivation) bool {
		return slices.Contains(c.Hash, d.Column) || slices.Contains(c.Text, d.Column)
	})
	for _, id := range c.Hash {
		derived = append(derived, sink.Derivation{Column: id, Convert: func(values arrow.Array) arrow.Array {
			return convert.HashValues(values, w.team.Config.HashKey)
		}})
	}
	for _, id := range c.Text {
		derived = append(derived, sink.Derivation{Column: id, Text: true})
	}
	for _, id := range slices.Sorted(maps.Keys(c.Aside)) {
		derived = append(derived, sink.Derivation{Column: c.Aside[id], From: id})
	}
	return derived
}

func readsWholeRows(p *follow.Plan) bool { return !p.Partial() || len(p.Attached) > 0 }

func readsEveryKey(p *follow.Plan) bool {
	return p.Reads() != follow.ReadsNothing && p.Reads() != follow.ReadsPartitions
}

// copier returns what reads the rows of a plan.
func (w *Worker) copier(p *follow.Plan) (cdc.Copier, error) {
	if p.Reads() != follow.ReadsPartitions {
		return w.team.Source, nil
	}
	return w.within(slices.Concat(p.Lost, p.Attached))
}

func (w *Worker) within(parts []cdc.Part) (cdc.Copier, error) {
	reader, able := w.team.Source.(cdc.PartReader)
	if !able {
		return nil, fmt.Errorf("%w: this source cannot read a partition", errWiden)
	}
	return reader.Within(parts), nil
}

// fields reads the key and some columns, and those that decide which rows leave.
func (w *Worker) fields(record *follow.Table, columns []schema.ColumnID) []cdc.Field {
	fields := ingest.Fields(w.team.Config, record)
	for i, f := range fields {
		wanted := slices.Contains(columns, f.Column.ID) || slices.Contains(record.AcceptedKey, f.Column.ID) || record.Rules.Tests(f.Column.ID)
		fields[i].Skip = f.Skip || !wanted
	}
	return fields
}

func (w *Worker) guard(record *follow.Table) convert.Guard {
	return convert.NewGuard(record, w.team.Config.HashKey)
}

const originPoll = 50 * time.Millisecond

// awaitOrigin waits until the table that a new one is made from has taken its last rows.
func (w *Worker) awaitOrigin(ctx context.Context, origin *follow.Origin) error {
	for origin != nil {
		t, p := w.team.Ledger.Table(origin.Name)
		if t == nil || t.Failing || !t.Record.Bears(origin) {
			return fmt.Errorf("%w: %s has changed", errWiden, origin.Name)
		}
		if !t.Holds(p.Head.Seq) && !t.NeedsReshape {
			break
		}
		select {
		case <-time.After(originPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
