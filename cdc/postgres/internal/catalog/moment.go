package catalog

import (
	"context"
	"slices"

	"github.com/tailwater-cdc/tailwater/cdc/postgres/internal/session"
)

// Moment ties a snapshot to the log.
type Moment struct {
	// Stamp is past the commit of every transaction that the snapshot shows.
	Stamp uint64
	// Flushed is how far the log could be streamed. It may be short of Stamp.
	Flushed uint64

	snapshot string
	next     uint32   // no transaction from this one on had ended
	running  []uint32 // nor had these
}

// The next record's place lies past the page header when the last one filled its page, where no stream ever stands.
const momentQuery = `
SELECT s::text, (pg_snapshot_xmax(s)::text::numeric % 4294967296)::int8,
  ARRAY(SELECT (x::text::numeric % 4294967296)::int8 FROM pg_snapshot_xip(s) x),
  (CASE WHEN at % current_setting('wal_block_size')::int = 24 THEN at - 24 ELSE at END)::int8,
  (pg_current_wal_flush_lsn() - '0/0')::int8
FROM pg_current_snapshot() s, pg_wal_lsn_diff(pg_current_wal_insert_lsn(), '0/0') at`

func readMoment(ctx context.Context, db session.Querier) (Moment, error) {
	var m Moment
	err := db.QueryRow(ctx, momentQuery).Scan(&m.snapshot, &m.next, &m.running, &m.Stamp, &m.Flushed)
	return m, err
}

// Sees reports whether the transaction had ended.
func (m Moment) Sees(xid uint32) bool {
	return Precedes(xid, m.next) && !slices.Contains(m.running, xid)
}

// Precedes reports whether one transaction got its id before another. Ids wrap around.
func Precedes(a, b uint32) bool { return int32(a-b) < 0 }
