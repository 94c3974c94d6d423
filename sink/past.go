package sink

import (
	"context"
	"iter"
	"time"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/schema"
)

// Role marks a column that the pipeline adds to keep the past. Such a column has exactly its name at the destination,
// and a column of the source that would take that name gives way, as it does for SyncedAt.
type Role string

// The roles, which are also the columns' names. The first two mark a table's kept rows. A history has all but the first.
const (
	DeletedAt  Role = "_tw_deleted_at"
	ArchivedAt Role = "_tw_archived_at"
	Op         Role = "_tw_op"
	Version    Role = "_tw_version"
	ValidFrom  Role = "_tw_valid_from"
	ValidTo    Role = "_tw_valid_to"
	// Slot is the last column of a history's key. It is 0 in each key's latest version, and its Version in any other, so
	// that the version which a change ends can be found by key. A key with no current version may lack a row in slot 0.
	// Only rows in slot 0 are ever looked up or replaced by a flush.
	// A sink lays out a table with this column as a history, whatever its partitioning says.
	Slot Role = "_tw_slot"
)

// Recaller is a Writer, of the live table or of a swap, that can read the rows as they would be if it committed now.
// A table can keep its past only if its writers are Recallers and it is a Rebuilder. No Write runs during an iteration.
type Recaller interface {
	// Recall yields, in any order and once each, the rows that have the keys of a batch. The batch holds the key's columns in
	// the shape's types, and no key twice. The rows have every column of the shape that the table will have, dropped ones
	// too, in the shape's types; such a row may be given to Write as it is.
	Recall(ctx context.Context, keys cdc.Batch) iter.Seq2[cdc.Batch, error]
	// Keys yields the key of every row. It may repeat some, and add some whose rows are gone.
	Keys(ctx context.Context) iter.Seq2[cdc.Batch, error]
}

// Follower is a Writer that can prepare its commit while another, which has to come first, is still under way.
type Follower interface {
	// CommitAfter is Commit, but calls ready once before anything can become visible. If that fails, it commits nothing and
	// returns that error as it is. Ready must not use this table.
	CommitAfter(ctx context.Context, stamp string, ready func() error) (Report, error)
}

// Keeping is the part of a Plan for a table that holds rows which the source no longer has.
//
// A row of the base is kept if it has a value in one of Marks, or comes to have one by a Fate. A kept row without a
// partner is never removed, takes no Fill, and holds in a column of Plan.Read what it would if that were not read. One
// with a partner is replaced by it if the chunks are Whole, and otherwise passes it over. Chunks hold no column with a Role.
type Keeping struct {
	Marks []schema.ColumnID
	// Fates are tried in order on each other row that the plan would remove. It is removed only if none applies.
	Fates []Fate
	At    time.Time // what a Fate writes
}

// Fate marks a row that the source no longer has.
type Fate struct {
	Mark schema.ColumnID   // a timestamptz column, which the base may lack
	When *schema.Condition // on the row in the copy's shape; nil for always
}

// Alignment says how a history is brought in line with its table. For each key, the history's current version (in slot
// 0, with no ValidTo) is compared with the table's row; one that has a DeletedAt counts as absent.
//
//   - No current version and a row: a new version with the Op "copy".
//   - A current version and no row: a new version with the Op "delete", the same values, and both times equal.
//   - They differ only in ArchivedAt, or in Fills where the version holds NULL: it takes those values in place.
//   - They differ otherwise: a new version with the Op "copy". Dropped columns are neither compared nor copied.
//
// A new version has the row's values and takes slot 0. The one that was there moves to the slot of its Version, and if
// it has no ValidTo, gets the new one's ValidFrom. That is At, or its predecessor's ValidFrom if this is later.
type Alignment struct {
	Table   schema.Name
	Shape   Shape // of the table; the history's is the same but for its own columns, and may lack dropped ones
	Fills   []Fill
	Version int64
	At      time.Time
}

// Fill is a column that current versions have yet to get their values in.
type Fill struct {
	Column schema.ColumnID
	// Was, if set, is the history's column with the values from before a type change. A version that holds NULL in Column
	// and a value in Was is filled only if that value converts to the row's; otherwise the two differ.
	Was schema.ColumnID
}

// Aligner is a Table that can align itself where it is stored. Any other has both tables read and compared for it.
type Aligner interface {
	// Align is one commit, under the conditions of Begin. It fails with errors.ErrUnsupported, having changed nothing,
	// if it cannot do this alignment.
	Align(ctx context.Context, history Shape, alignment Alignment, stamp string) (Report, error)
}
