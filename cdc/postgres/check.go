package postgres

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/postgres/internal/catalog"
	"github.com/tailwater-cdc/tailwater/cdc/postgres/internal/session"
	"github.com/tailwater-cdc/tailwater/cdc/postgres/internal/upkeep"
	"github.com/tailwater-cdc/tailwater/internal/route"
)

// serverFacts is the settings and privileges that Check judges.
type serverFacts struct {
	WALLevel    string
	FreeSlots   int
	Slots       int
	Senders     int
	Replicates  bool
	Creates     bool
	OnRDS       bool // where a role replicates by membership, and not by attribute
	Synchronous string
	Application string
	OnNeon      bool
	IdleLimit   string // idle_replication_slot_timeout

	Feedback, HasPrimarySlot bool // of a standby
}

const factsQuery = `
SELECT current_setting('wal_level'),
  current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots),
  current_setting('max_replication_slots')::int, current_setting('max_wal_senders')::int,
  EXISTS (SELECT FROM pg_roles WHERE rolname = current_user AND (rolsuper OR rolreplication)
    OR rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE')),
  has_database_privilege(current_database(), 'CREATE'), to_regrole('rds_replication') IS NOT NULL,
  current_setting('synchronous_standby_names'), current_setting('application_name'),
  to_regrole('neon_superuser') IS NOT NULL, coalesce(current_setting('idle_replication_slot_timeout', true), '0'),
  current_setting('hot_standby_feedback')::bool,
  current_setting('primary_slot_name') <> ''`

type findings []cdc.Finding

func (f *findings) fault(subject, problem, remedy string) {
	*f = append(*f, cdc.Finding{Subject: subject, Problem: problem, Remedy: remedy})
}

func (f *findings) warn(subject, problem, remedy string) {
	*f = append(*f, cdc.Finding{Subject: subject, Problem: problem, Remedy: remedy, Warning: true})
}

func (s *source) Check(ctx context.Context, selects cdc.Selector) []cdc.Finding {
	var found findings
	if err := s.check(ctx, selects, &found); err != nil {
		found.fault("connection", err.Error(), "check that the server is up and that the role may read pg_catalog")
	}
	return found
}

func (s *source) check(ctx context.Context, selects cdc.Selector, found *findings) error {
	rows, _ := s.work.Query(ctx, factsQuery)
	facts, err := pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[serverFacts])
	if err != nil {
		return err
	}
	fit := true
	if s.standby != nil {
		if fit, err = s.checkStandby(ctx, facts, found); err != nil {
			return err
		}
	}
	s.checkServer(ctx, facts, found)
	if err := s.checkSlot(ctx, facts, found); err != nil || !fit {
		return err
	}
	if err := s.checkCopies(ctx, found); err != nil {
		return err
	}
	if err := s.checkContents(ctx, facts, selects, found); err != nil {
		return err
	}
	leftovers, err := s.Leftovers(ctx)
	*found = append(*found, leftovers...)
	return err
}

var standbyNames = regexp.MustCompile(`[^\s,()"]+`)

func (s *source) checkServer(ctx context.Context, facts serverFacts, found *findings) {
	if facts.WALLevel != "logical" {
		found.fault("wal_level", fmt.Sprintf("it is %s, so the log has no rows to read", facts.WALLevel),
			"ALTER SYSTEM SET wal_level = logical; -- then restart the server")
	}
	if facts.Senders == 0 {
		found.fault("max_wal_senders", "it is 0, so nobody can read the log", "ALTER SYSTEM SET max_wal_senders = 10; -- then restart the server")
	} else if facts.Replicates {
		conn, err := s.dialer.Replication(ctx)
		if err == nil {
			_ = conn.Close(ctx)
		} else if refusal, ok := errors.AsType[*route.Error](err); ok && session.Is(err, "28000", "28P01") {
			found.fault("replication connection", "the server admits the role for queries, but not for the log: "+refusal.Cause.Error(), refusal.Remedy)
		} else { // it may pass, as when a killed process still holds the last sender
			found.warn("replication connection", err.Error(),
				"connect to the server itself and not to a pooler, and see that max_wal_senders leaves one sender free")
		}
	}
	for _, name := range standbyNames.FindAllString(facts.Synchronous, -1) {
		if name == "*" || strings.EqualFold(name, facts.Application) {
			found.warn("synchronous_standby_names", "it matches Tailwater, so the application's commits may wait for the destination",
				"list the standbys by name in synchronous_standby_names, and reload the server")
			break
		}
	}
}

func (s *source) checkSlot(ctx context.Context, facts serverFacts, found *findings) error {
	state, err := s.slot.State(ctx)
	if err != nil {
		return err
	}
	switch {
	case !s.slot.Owned && state.Fault() != "":
		found.fault(s.slot.String(), "it "+state.Fault(), s.slot.Remedy())
	case !state.Exists && facts.FreeSlots < 1:
		found.fault("max_replication_slots", fmt.Sprintf("it is %d, and no slot is free", facts.Slots),
			fmt.Sprintf("ALTER SYSTEM SET max_replication_slots = %d; -- then restart the server; or drop an unused slot",
				facts.Slots+10))
	}
	const idleCost = " without a reader, which is a gap in the log"
	if facts.IdleLimit != "0" {
		found.warn("idle_replication_slot_timeout", "the server invalidates the slot after "+facts.IdleLimit+idleCost,
			"keep `tailwater run` going, or sync more often than that; or ALTER SYSTEM SET idle_replication_slot_timeout = 0")
	}
	if facts.OnNeon {
		found.warn("Neon", "it may drop the slot after about 40 hours"+idleCost, "keep `tailwater run` going, or sync at least once a day")
	}
	if !state.Exists && s.standby != nil && s.standby.primary == nil && !s.server.OwnsPublication {
		found.warn(s.slot.String(), "a standby can create it only while its primary is being written to",
			"SELECT pg_log_standby_snapshot(); -- on the primary, if the first start waits")
	}
	if state.Limit < 0 {
		found.warn("max_slot_wal_keep_size", "it is unlimited, so the slot of a stopped pipeline keeps the log until the disk is full",
			"ALTER SYSTEM SET max_slot_wal_keep_size = '50GB'; SELECT pg_reload_conf(); -- choose a size that the disk can spare")
	}
	return nil
}

func (s *source) checkContents(ctx context.Context, facts serverFacts, selects cdc.Selector, found *findings) error {
	reading, err := catalog.NewReader(s.work, s.server, selects).Read(ctx)
	if err != nil {
		return err
	}
	// Nobody expects the log to carry a view.
	tables := slices.DeleteFunc(slices.Clone(reading.Sorted()), func(t *catalog.Table) bool {
		return t.Kind != catalog.Ordinary && t.Kind != catalog.Partitioned
	})
	guarded, err := s.checkRole(ctx, facts, reading.Publication, tables, found)
	if err != nil {
		return err
	}
	s.checkPublication(reading.Publication, found)
	for _, table := range tables {
		checkTable(table, found)
	}
	if guarded {
		return nil
	}
	return s.checkGuard(ctx, found)
}

func (s *source) checkPublication(state catalog.Publication, found *findings) {
	name, own := session.Identifier(s.server.Publication), s.server.OwnsPublication
	switch {
	case state.OID == 0:
	case own && !state.Owned:
		found.fault("publication "+name, "another role owns it, so tables cannot be added or removed",
			"ALTER PUBLICATION "+name+" OWNER TO "+session.Identifier(s.server.User))
	case !own && !state.Complete:
		found.fault("publication "+name, "it leaves out a kind of change", "ALTER PUBLICATION "+name+" SET (publish = 'insert, update, delete, truncate')")
	}
}

func (s *source) checkGuard(ctx context.Context, found *findings) error {
	const (
		risk = "if a migration drops the key of a published table, the application's updates and deletes of it fail"
		// Taking the table out would need the publication's owner, and cannot be done where whole schemas are published.
		remedy = "ALTER TABLE <the table> REPLICA IDENTITY FULL; -- first in such a migration, and for each partition"
	)
	own := s.server.OwnsPublication
	installed := upkeep.Guard{Pool: s.work, Name: s.server.Publication}
	guard, err := installed.State(ctx)
	switch {
	case err != nil:
	case !own && !guard.Active:
		found.warn("key_guard", "it does not touch your own publication: "+risk, remedy)
	case own && !s.wantsGuard:
		found.warn("key_guard", "it is off: "+risk+" until a running Tailwater takes the table out", "set source.key_guard: true")
	case guard.Active && !guard.Current && (!own || !guard.Permitted):
		found.warn("key_guard", "it is that of an earlier release, so a cast costs a read of its column, and a table cannot be followed by a unique index",
			"-- Have an administrator run this in the source database, in one transaction.\n"+installed.Renewal())
	case own && !guard.Current && !guard.Permitted:
		found.warn("key_guard", "the role may not create event triggers: "+risk+" until a running Tailwater takes the table out", remedy)
	}
	return err
}

func checkTable(table *catalog.Table, found *findings) {
	subject := "table " + table.Name.String()
	problem, remedy, obstructed := strings.Cut(table.Unfollowable, "; ")
	switch {
	case table.Lacks.Publication: // the role's script covers it
	case obstructed:
		found.warn(subject, problem, strings.TrimPrefix(remedy, "run "))
	case !table.HasKey():
		found.warn(subject, "it has no primary key, so the log cannot be applied to it",
			"ALTER TABLE "+session.Table(table.Name)+" ADD PRIMARY KEY (<columns>); -- or copy it whole with `write: replace`")
	}
	if table.HasChildren {
		found.warn(subject, "other tables inherit from it, as from a hypertable, and its destination table lacks the rows of these children",
			"select the children, which are tables of their own; or for all rows in one table, copy a view of it with `write: replace`")
	}
}
