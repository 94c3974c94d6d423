package ingest

import (
	"slices"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/config"
	"github.com/tailwater-cdc/tailwater/internal/engine/convert"
	"github.com/tailwater-cdc/tailwater/internal/engine/ledger"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/internal/store/spool"
)

// inlet is the way of one table's rows into its spool. Its builder outlasts transactions, so that many small ones make
// one batch.
type inlet struct {
	// These belong to the stream's goroutine.
	table     *ledger.Table // as the open transaction has it
	seenAt    uint64        // the count of boundaries at which table was looked up
	wanted    bool          // its rows go into the spool
	stalledAt uint64        // its Applied, plus one, when its flush made no progress while the reader waited

	// lock guards the rest. The stream's goroutine holds it while the source has the builder.
	lock     chan struct{}
	builder  *cdc.Builder
	record   *follow.Table // that the builder was made for
	spool    *spool.Spool
	runs     []spool.Run
	expected bool // the spool knows that the builder has rows
	appended bool // the spool has grown since its size was last checked
}

func (in *inlet) unlock() { <-in.lock }

// idle reports whether a new inlet would do as well.
func (in *inlet) idle() bool {
	in.lock <- struct{}{}
	defer in.unlock()
	return in.builder == nil && in.stalledAt == 0 && !in.appended
}

// Fields says how a table's rows are read.
func Fields(cfg *config.Config, record *follow.Table) []cdc.Field {
	fields := record.Fields()
	for i := range fields {
		fields[i].Skip = fields[i].Skip && !record.Rules.Tests(fields[i].Column.ID) // convert.Guard takes it out again
		fields[i].RowLimit = rowLimit(cfg)
		fields[i].InDeletes = record.KeepsLoggedRows()
	}
	return fields
}

// open gives the inlet a builder for its table's present record.
func (r *Reader) open(in *inlet) {
	in.record, in.spool = in.table.Record, in.table.Spool
	guard := convert.NewGuard(in.record, r.cfg.HashKey)
	in.builder = cdc.NewBuilder(Fields(r.cfg, in.record), func(batch cdc.Batch) error {
		runs := in.runs
		in.runs = []spool.Run{{Place: runs[len(runs)-1].Place}} // the source may go on without asking again
		runs = slices.DeleteFunc(runs, func(run spool.Run) bool { return run.Start >= batch.Len() })
		batch, evicted := guard.Changes(batch) // first, so that no spool holds what must not leave
		in.spool.Append(spool.Entry{Batch: batch, Runs: runs, Evicted: evicted})
		in.expected, in.appended = false, true
		r.spooled.Add(batch.Size())
		return nil
	})
}

// startRun says that the builder's next rows belong to the transaction at the place.
func (in *inlet) startRun(place uint64) {
	run := spool.Run{Place: place, Start: in.builder.Len()}
	switch n := len(in.runs); {
	case n > 0 && in.runs[n-1].Start == run.Start:
		in.runs[n-1] = run
	case n == 0 || in.runs[n-1].Place != place:
		in.runs = append(in.runs, run)
	}
}

// date gives its commit time to the transaction at the place.
func (in *inlet) date(place uint64, at int64) {
	in.lock <- struct{}{}
	defer in.unlock()
	if n := len(in.runs); n > 0 && in.runs[n-1].Place == place {
		in.runs[n-1].At = at
	}
	in.table.Spool.Date(place, at)
}

// seal moves the builder's rows to the spool, and releases the builder.
func (in *inlet) seal() {
	if in.builder == nil {
		return
	}
	_ = in.builder.Flush() // it fails only if emit does
	in.spool.Expect(spool.None)
	in.builder, in.runs, in.expected = nil, nil, false
}

// sealNow is seal for the stream's goroutine, when the source does not have the builder. Others hold the lock briefly.
func (in *inlet) sealNow() {
	in.lock <- struct{}{}
	defer in.unlock()
	in.seal()
}
