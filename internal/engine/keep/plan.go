package keep

import (
	"slices"
	"time"

	"github.com/tailwater-cdc/tailwater/internal/base/valuetext"
	"github.com/tailwater-cdc/tailwater/internal/model/follow"
	"github.com/tailwater-cdc/tailwater/schema"
	"github.com/tailwater-cdc/tailwater/sink"
)

const microsPerDay = 24 * 60 * 60 * 1_000_000

// Plan has a backfill do to the rows that it finds missing what Marks would do to them, had they been deleted at a time.
// Aside is as in a Target.
func Plan(shape sink.Shape, rules follow.Keep, aside map[schema.ColumnID]schema.ColumnID, at time.Time) *sink.Keeping {
	keeping, limit := &sink.Keeping{Marks: follow.Marks(shape), At: at}, at.Add(-rules.ArchiveAfter).UnixMicro()
	for _, id := range []schema.ColumnID{rules.ArchiveBy, aside[rules.ArchiveBy]} {
		column, present := shape.Column(id)
		old := &schema.Condition{Column: id, Before: valuetext.Timestamp(limit)}
		switch kind := column.Type.Kind; {
		case !present || column.Type.List || !slices.Contains(keeping.Marks, follow.ArchivedAt):
			continue
		case kind == schema.Date: // a day is as old as its first moment
			old.Before = valuetext.Date((limit + microsPerDay - 1) / microsPerDay)
		case kind != schema.Timestamp && kind != schema.TimestampTZ:
			continue
		}
		keeping.Fates = append(keeping.Fates, sink.Fate{Mark: follow.ArchivedAt, When: old})
	}
	if rules.Marks {
		keeping.Fates = append(keeping.Fates, sink.Fate{Mark: follow.DeletedAt})
	}
	return keeping
}
