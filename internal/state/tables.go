package state

import (
	"context"
	"slices"

	"github.com/tailwater-cdc/tailwater/backfill"
	"github.com/tailwater-cdc/tailwater/internal/follow"
	"github.com/tailwater-cdc/tailwater/internal/spool"
	"github.com/tailwater-cdc/tailwater/schema"
)

// Table is a table's record and the point of the log at which it holds.
type Table struct {
	Record *follow.Table `json:"record"`
	// Through is a Seq below which every change of the table is in the destination or in the files of Spool.
	Through uint64         `json:"through"`
	Spool   spool.Manifest `json:"spool"`
}

// Tables reads every table, in name order.
func (s *Store) Tables(ctx context.Context) ([]Table, error) {
	tables, err := bodies[Table](ctx, s, `SELECT body FROM tw_tables WHERE pipeline = $1`)
	slices.SortFunc(tables, func(a, b Table) int { return a.Record.Name.Compare(b.Record.Name) })
	return tables, err
}

// Table reads one table.
func (s *Store) Table(ctx context.Context, name schema.Name) (table Table, found bool, err error) {
	return body[Table](ctx, s, `SELECT body FROM tw_tables WHERE pipeline = $1 AND schema_name = $2 AND table_name = $3`,
		name.Schema, name.Table)
}

// Chunks returns the ledger of one attempt at a copy.
func (l *Lease) Chunks(attempt string) backfill.Ledger { return ledger{l, attempt} }

type ledger struct {
	lease   *Lease
	attempt string
}

func (l ledger) Load(ctx context.Context) ([]backfill.Chunk, error) {
	return bodies[backfill.Chunk](ctx, l.lease.Store, `SELECT body FROM tw_chunks WHERE pipeline = $1 AND attempt = $2 ORDER BY id`, l.attempt)
}

func (l ledger) Record(ctx context.Context, chunk backfill.Chunk) error {
	return l.lease.write(ctx, func(t *transaction) {
		t.exec(`INSERT INTO tw_chunks (pipeline, attempt, id, body) VALUES ($1, $2, $3, $4)
			ON CONFLICT (pipeline, attempt, id) DO UPDATE SET body = excluded.body`, l.attempt, chunk.Number, encode(t, chunk))
	})
}
