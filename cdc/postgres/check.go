package postgres

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/postgres/internal/catalog"
	"github.com/tailwater-cdc/tailwater/cdc/postgres/internal/session"
)

// serverFacts is the settings and privileges that Check judges.
type serverFacts struct {
	WALLevel    string
	Standby     bool
	FreeSlots   int
	Slots       int
	Senders     int
	Replicates  bool
	Creates     bool
	Synchronous string
	Application string
}

const factsQuery = `
SELECT current_setting('wal_level'), pg_is_in_recovery(),
  current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots),
  current_setting('max_replication_slots')::int, current_setting('max_wal_senders')::int,
  EXISTS (SELECT FROM pg_roles WHERE rolname = current_user AND (rolsuper OR rolreplication)
    OR rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE')),
  has_database_privilege(current_database(), 'CREATE'),
  current_setting('synchronous_standby_names'), current_setting('application_name')`

type findings []cdc.Finding

func (f *findings) fault(subject, problem, remedy string) {
	*f = append(*f, cdc.Finding{Subject: subject, Problem: problem, Remedy: remedy})
}

func (f *findings) warn(subject, problem, remedy string) {
	*f = append(*f, cdc.Finding{Subject: subject, Problem: problem, Remedy: remedy, Warning: true})
}

func (s *source) Check(ctx context.Context, selects cdc.Selector) []cdc.Finding {
	var found findings
	rows, _ := s.work.Query(ctx, factsQuery)
	facts, err := pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[serverFacts])
	if err == nil {
		s.checkServer(ctx, facts, &found)
		err = s.checkSlot(ctx, facts, &found)
	}
	if err == nil {
		err = s.checkPublication(ctx, facts, &found)
	}
	if err == nil && !facts.Standby {
		err = s.checkTables(ctx, selects, &found)
	}
	if err != nil {
		found.fault("connection", err.Error(), "check that the server is up and that the role may read pg_catalog")
	}
	return found
}

var standbyNames = regexp.MustCompile(`[^\s,()"]+`)

func (s *source) checkServer(ctx context.Context, facts serverFacts, found *findings) {
	if facts.Standby {
		found.fault("server", "it is a standby, where no publication can be kept", "point source.url at the primary")
	}
	if facts.WALLevel != "logical" {
		found.fault("wal_level", fmt.Sprintf("it is %s, so the log has no rows to read", facts.WALLevel),
			"ALTER SYSTEM SET wal_level = logical; then restart the server")
	}
	if !facts.Replicates {
		found.fault("role "+s.server.User, "it may not read the log", "ALTER ROLE "+session.Identifier(s.server.User)+" REPLICATION")
	}
	if facts.Senders == 0 {
		found.fault("max_wal_senders", "it is 0, so nobody can read the log", "ALTER SYSTEM SET max_wal_senders = 10; then restart the server")
	} else if facts.Replicates {
		conn, err := s.dialer.Replication(ctx)
		if err == nil {
			_ = conn.Close(ctx)
		} else { // it may pass, as when a killed process still holds the last sender
			found.warn("replication connection", err.Error(),
				"connect to the server itself and not to a pooler, and see that max_wal_senders leaves one sender free")
		}
	}
	for _, name := range standbyNames.FindAllString(facts.Synchronous, -1) {
		if name == "*" || strings.EqualFold(name, facts.Application) {
			found.warn("synchronous_standby_names", "it matches Tailwater, so the application's commits may wait for the destination",
				"ALTER SYSTEM SET synchronous_standby_names to the names of the standbys; SELECT pg_reload_conf()")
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
			fmt.Sprintf("drop an unused slot with pg_drop_replication_slot, or ALTER SYSTEM SET max_replication_slots = %d; then restart the server",
				facts.Slots+10))
	}
	if state.Limit < 0 {
		found.warn("max_slot_wal_keep_size", "it is unlimited, so the slot of a stopped pipeline keeps the log until the disk is full",
			"ALTER SYSTEM SET max_slot_wal_keep_size = '50GB'; SELECT pg_reload_conf(); choose a size that the disk can spare")
	}
	return nil
}

func (s *source) checkPublication(ctx context.Context, facts serverFacts, found *findings) error {
	state, err := catalog.ReadPublication(ctx, s.work, s.server.Publication)
	if err != nil {
		return err
	}
	name, user := session.Identifier(s.server.Publication), session.Identifier(s.server.User)
	subject, own := "publication "+name, s.server.OwnsPublication
	switch {
	case own && state.OID == 0 && !facts.Creates:
		found.fault("database "+s.server.Database, "the role may not create a publication in it",
			"GRANT CREATE ON DATABASE "+session.Identifier(s.server.Database)+" TO "+user+"; or name your own in source.publication")
	case own && state.OID != 0 && !state.Owned:
		found.fault(subject, "another role owns it, so tables cannot be added or removed", "ALTER PUBLICATION "+name+" OWNER TO "+user)
	case !own && state.OID == 0:
		found.fault(subject, "it does not exist in this database",
			"CREATE PUBLICATION "+name+" FOR TABLE <the tables> WITH (publish_via_partition_root = true)")
	case !own && !state.Complete:
		options := "publish = 'insert, update, delete, truncate'"
		if s.server.Version >= 18 {
			options += ", publish_generated_columns = none"
		}
		found.fault(subject, "it leaves out a kind of change, or publishes generated columns", "ALTER PUBLICATION "+name+" SET ("+options+")")
	}
	guard, err := s.guard.State(ctx)
	const risk = "if a migration drops the key of a published table, the application's updates and deletes of it fail until "
	switch {
	case err != nil || guard.Current && s.wantsGuard:
	case !own:
		found.warn("key_guard", "it does not touch your own publication: "+risk+"you take the table out",
			"in such a migration, first run ALTER PUBLICATION "+name+" DROP TABLE <the table>")
	case !s.wantsGuard:
		found.warn("key_guard", "it is off: "+risk+"a running Tailwater takes the table out", "set source.key_guard: true")
	case !guard.Permitted:
		found.warn("key_guard", "the role may not create event triggers: "+risk+"a running Tailwater takes the table out",
			"keep Tailwater running during migrations, or ALTER ROLE "+user+" SUPERUSER")
	}
	return err
}

func (s *source) checkTables(ctx context.Context, selects cdc.Selector, found *findings) error {
	reading, err := catalog.NewReader(s.work, s.server, selects).Read(ctx)
	if err != nil {
		return err
	}
	for _, table := range reading.Sorted() {
		if table.Kind != catalog.Ordinary && table.Kind != catalog.Partitioned {
			continue // nobody expects the log to carry a view
		}
		subject := "table " + table.Name.String()
		for _, obstacle := range []string{table.Unfollowable, table.Unreadable} {
			if at := strings.Index(obstacle, "; "); at >= 0 {
				found.warn(subject, obstacle[:at], strings.TrimPrefix(obstacle[at+2:], "run "))
			}
		}
		if table.Unfollowable == "" && !table.HasKey() {
			found.warn(subject, "it has no primary key, so the log cannot be applied to it",
				"ALTER TABLE "+session.Table(table.Name)+" ADD PRIMARY KEY (<columns>); or copy it whole with `write: replace`")
		}
	}
	return nil
}
