package ops

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/config"
	"github.com/tailwater-cdc/tailwater/internal/follow"
	"github.com/tailwater-cdc/tailwater/schema"
)

// TableStatuses lists every status of a table, those that need a person first.
func TableStatuses() []follow.Status {
	return []follow.Status{follow.StatusFailed, follow.StatusHalted, follow.StatusPending, follow.StatusBackfilling,
		follow.StatusPaused, follow.StatusStreaming, follow.StatusSkipped, follow.StatusDropped}
}

// TableActions lists every action on a table.
func TableActions() []TableAction { return []TableAction{Pause, Resume, Backfill, CancelBackfill} }

// TableDetail is a table's status, settings and columns.
type TableDetail struct {
	TableStatus
	Mode        schema.Mode   `json:"mode"`
	Write       config.Write  `json:"write"`
	SourceSize  cdc.Size      `json:"source_size"`  // as last estimated
	Actions     []TableAction `json:"actions"`      // those that apply now
	WaitingSets []int64       `json:"waiting_sets"` // with a pending or failed change, oldest first
	Columns     []Column      `json:"columns"`
}

// Table reads one table by its exact name.
func (l *Local) Table(ctx context.Context, name schema.Name) (TableDetail, error) {
	store, err := l.started(ctx)
	if err != nil {
		return TableDetail{}, err
	}
	stored, found, err := store.Table(ctx, name)
	if err != nil {
		return TableDetail{}, err
	}
	if !found || !stored.Record.Listed() {
		return TableDetail{}, NotFound(fmt.Sprintf("the pipeline has no table %q; `tailwater status` lists its tables", name))
	}
	health, err := store.Health(ctx)
	if err != nil {
		return TableDetail{}, err
	}
	activity, err := store.Activity(ctx)
	if err != nil {
		return TableDetail{}, err
	}
	cfg, r := l.Config(), stored.Record
	status := []TableStatus{tableStatus(r, activity[name], health)}
	if err := addProofs(ctx, store, status); err != nil {
		return TableDetail{}, err
	}
	settings := cfg.Table(name)
	return TableDetail{TableStatus: status[0], Mode: settings.Schema.Mode, Write: settings.Write,
		SourceSize: r.Size, Actions: actionsOn(r), WaitingSets: waitingSets(r), Columns: columnsOf(cfg, r)}, nil
}

func waitingSets(r *follow.Table) []int64 {
	sets := []int64{}
	for _, c := range r.Open {
		if WaitingSets.picks(c) {
			sets = append(sets, c.Set)
		}
	}
	slices.Sort(sets)
	return slices.Compact(sets)
}

func actionsOn(r *follow.Table) []TableAction {
	actions := []TableAction{}
	if r.Paused {
		actions = append(actions, Resume)
	}
	if !r.Followed() {
		return actions
	}
	if !r.Paused {
		actions = append(actions, Pause)
	}
	copying := r.Copy != nil && !r.CopyWaits()
	if copying {
		actions = append(actions, CancelBackfill)
	}
	if !copying || r.Obstacle != "" { // asking again is what clears an obstacle
		actions = append(actions, Backfill)
	}
	return actions
}

// SyncedThrough gives the source time that each table has reached. It leaves the tables' records unread, and so costs
// a fraction of Status.
func (l *Local) SyncedThrough(ctx context.Context) (map[schema.Name]time.Time, error) {
	store, err := l.started(ctx)
	if err != nil {
		return nil, err
	}
	health, err := store.Health(ctx)
	if err != nil {
		return nil, err
	}
	activity, err := store.Activity(ctx)
	through := make(map[schema.Name]time.Time, len(activity))
	for name, a := range activity {
		if !a.BehindSince.IsZero() {
			through[name] = a.BehindSince
		} else if !health.ReadThrough.IsZero() {
			through[name] = health.ReadThrough
		}
	}
	return through, err
}
