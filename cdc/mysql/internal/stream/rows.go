package stream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/binlog"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/charset"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/track"
	"github.com/tailwater-cdc/tailwater/schema"
)

// maxTableMaps bounds the cache: the server gives a table a new id whenever it opens it anew.
const maxTableMaps = 8192

// table is a table map, and what has been worked out from it. The server repeats it for every statement.
type table struct {
	name     schema.Name
	body     []byte
	selected bool
	parsed   *binlog.TableMap

	version  int // of the tracker, for the rest
	binding  *track.Binding
	triggers []track.Trigger
}

var errPartial = fmt.Errorf("%w: a session logged only some columns (binlog_row_image is not FULL)", binlog.ErrUnreadable)

func (r *reader) deliver(ctx context.Context, e binlog.Event) error {
	if e.Type != binlog.TableMapping && !e.Type.IsRows() {
		return r.statement(ctx, e)
	}
	id := binlog.TableID(e)
	t := r.tables[id]
	switch {
	case e.Type == binlog.TableMapping && t != nil && bytes.Equal(t.body, e.Body):
		return nil
	case e.Type == binlog.TableMapping:
		name, err := binlog.TableName(e)
		name = r.server.Fold(name)
		r.tables[id] = &table{name: name, body: bytes.Clone(e.Body), selected: r.tracker.Selects(name), version: -1}
		return err
	case t != nil:
		return r.deliverRows(ctx, t, e)
	case id&0xffffff == 0xffffff: // it only marks the end of a statement
		return nil
	}
	return fmt.Errorf("%w: rows without a table map", binlog.ErrMalformed)
}

func (r *reader) deliverRows(ctx context.Context, t *table, e binlog.Event) error {
	if t.version != r.tracker.Version() {
		t.version, t.binding, t.triggers = r.tracker.Version(), nil, r.tracker.Triggers(t.name)
	}
	followed := t.selected && r.tracker.Follows(t.name)
	if t.selected && !followed {
		r.tracker.Notice(t.name)
	}
	if !followed && len(t.triggers) == 0 {
		return nil
	}
	if !slices.Contains(r.txn.written, t.name) {
		r.txn.written = append(r.txn.written, t.name)
	}
	defer r.rows.Close()
	err := r.openRows(ctx, t, e)
	if errors.Is(err, binlog.ErrUnreadable) {
		return r.tracker.StaleWithChildren([]schema.Name{t.name}, err.Error())
	}
	if err == nil && followed {
		if err = r.addRows(t); errors.Is(err, binlog.ErrUnreadable) {
			err = r.tracker.Stale(t.name, err.Error())
		}
	}
	if err != nil || r.rows.Action == binlog.Insert || r.rows.SkipsCascades || r.logsCascades {
		return err
	}
	for _, trigger := range t.triggers {
		if err := r.cascade(t, trigger); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) openRows(ctx context.Context, t *table, e binlog.Event) (err error) {
	if t.parsed == nil {
		t.parsed, err = binlog.ParseTableMap(t.body, r.server.MariaDB, func(collation uint64) (*charset.Charset, error) {
			return r.charsets.Lookup(ctx, collation)
		})
		if err != nil {
			return err
		}
	}
	return r.rows.Open(e, t.parsed)
}

func (r *reader) addRows(t *table) (err error) {
	if t.binding == nil {
		t.binding, err = r.tracker.Bind(t.name, t.parsed.Columns)
		if t.triggers = r.tracker.Triggers(t.name); err != nil {
			return err
		}
		if t.binding == nil {
			r.stream.logger.Warn("a table's rows in the log do not have its known shape, so it will be copied again",
				zap.Stringer("table", t.name))
			return nil
		}
	}
	rows, binding := &r.rows, t.binding
	if len(binding.Key) == 0 || !rows.More() || r.out.isStale(t.name) {
		return nil
	}
	to := r.out.begin().Rows(t.name)
	if to == nil {
		return nil
	}
	if !complete(rows, binding, to) {
		return errPartial
	}
	wholeDeletes := to.WantsWholeDeletes() && hasOldValues(rows, binding, to)
	for rows.More() {
		if err := rows.Next(); err != nil {
			return err
		}
		if err := addRow(rows, binding, to, wholeDeletes); err != nil {
			return err
		}
	}
	return nil
}

// complete reports whether an event has the old key and the new values.
func complete(rows *binlog.Rows, binding *track.Binding, to *cdc.Builder) bool {
	for _, key := range binding.Key {
		if !rows.InBefore(key.Column) {
			return false
		}
	}
	for _, c := range binding.Columns {
		if rows.Action != binlog.Delete && !rows.InAfter(c.Column) && to.Column(c.Ordinal) != nil {
			return false
		}
	}
	return binding.RowEnd < 0 || rows.InBefore(binding.RowEnd) && rows.InAfter(binding.RowEnd)
}

// hasOldValues reports whether an event has its rows as they were. A session may log less.
func hasOldValues(rows *binlog.Rows, binding *track.Binding, to *cdc.Builder) bool {
	return !slices.ContainsFunc(binding.Others, func(c binlog.Output) bool { return !rows.InBefore(c.Column) && to.Column(c.Ordinal) != nil })
}

func addRow(rows *binlog.Rows, binding *track.Binding, to *cdc.Builder, wholeDeletes bool) error {
	leaves, arrives := rows.Action != binlog.Insert, rows.Action != binlog.Delete
	if end := binding.RowEnd; end >= 0 { // history is not part of the table
		leaves, arrives = leaves && binlog.IsCurrent(rows.Before[end]), arrives && binlog.IsCurrent(rows.After[end])
	}
	if leaves && (!arrives || changesAny(rows, binding.Key)) {
		if err := rows.AddBefore(to, binding.Key); err != nil {
			return err
		}
		if !arrives {
			return endDelete(rows, binding, to, wholeDeletes)
		}
		if err := to.EndOldKey(cdc.Delete); err != nil {
			return err
		}
	}
	if !arrives {
		return nil
	}
	if err := rows.AddAfter(to, binding.Columns); err != nil {
		return err
	}
	return to.EndRow(cdc.Upsert)
}

func endDelete(rows *binlog.Rows, binding *track.Binding, to *cdc.Builder, whole bool) error {
	if !whole {
		return to.EndRow(cdc.Delete)
	}
	if err := rows.AddBefore(to, binding.Others); err != nil {
		return err
	}
	return to.EndWholeDelete()
}

func changesAny(rows *binlog.Rows, columns []binlog.Output) bool {
	for _, c := range columns {
		if rows.Changed(c.Column) {
			return true
		}
	}
	return false
}
