package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/testing/testserver"
)

func TestGapsAreReportedAndMended(t *testing.T) {
	for name, cause := range map[string]func(*replica){
		"slot dropped":        func(r *replica) { r.exec("SELECT pg_drop_replication_slot('$own')") },
		"slot advanced":       func(r *replica) { r.exec("SELECT pg_replication_slot_advance('$own', pg_current_wal_lsn())") },
		"publication dropped": func(r *replica) { r.exec("DROP PUBLICATION $own") },
		"publication altered": func(r *replica) { r.exec("ALTER PUBLICATION $own SET (publish = 'insert')") },
		"publication made again": func(r *replica) {
			if r.query("SHOW server_version_num") >= "180000" {
				r.t.Skip("this server steps over the time without a publication, and the table's new membership has it copied")
			}
			r.exec("DROP PUBLICATION $own")
			r.exec("INSERT INTO t VALUES (4)")
			r.exec("CREATE PUBLICATION $own WITH (publish_via_partition_root = true)")
		},
		"another server":   func(r *replica) { r.position.Token = strings.Replace(r.position.Token, "system=7", "system=6", 1) },
		"another timeline": func(r *replica) { r.position.Token = strings.Replace(r.position.Token, "timeline=1", "timeline=2", 1) },
		"another last transaction": func(r *replica) {
			r.start() // it reads on, and acknowledges nothing
			must(r.t, r.source.Fence(r.ctx))
			r.stop()
			r.position.Token = strings.Replace(r.position.Token, "@1", "@2", 1)
		},
		"an unread transaction": func(r *replica) {
			_, err := fmt.Sscan(r.query("SELECT pg_current_wal_flush_lsn() - '0/0'"), &r.position.Seq)
			must(r.t, err)
		},
		"log too short": func(r *replica) { r.position.Seq += 1 << 40 },
	} {
		t.Run(name, func(t *testing.T) {
			r := sharedReplica(t, testserver.PostgresOwner)
			r.exec(plain)
			r.sync()
			r.stop()
			r.exec("INSERT INTO t VALUES (3); ALTER TABLE t ADD c int")
			cause(r)
			if err := r.failure(); !errors.Is(err, cdc.ErrGap) {
				t.Fatalf("the stream ended with %v", err)
			}
			r.position, r.afterGap, r.tables["t"].needsCopy = cdc.Position{}, true, true
			r.sync()
			r.exec("INSERT INTO t VALUES (5,'e',5,5)")
			r.sync()
		})
	}
}

func TestInvalidatedSlotIsAGap(t *testing.T) {
	r := newReplica(t, testserver.Start(t, testserver.Postgres, "--max_slot_wal_keep_size=16MB").NewDatabase(t))
	r.exec(plain)
	r.sync()
	r.stop()
	for range 4 {
		r.exec("UPDATE t SET n = n + 1; SELECT pg_switch_wal()")
	}
	r.exec("CHECKPOINT")
	if err := r.failure(); !errors.Is(err, cdc.ErrGap) || !strings.Contains(err.Error(), "invalidated") {
		t.Fatalf("the stream ended with %v", err)
	}
	r.position, r.afterGap, r.tables["t"].needsCopy = cdc.Position{}, true, true
	r.sync()
}

func TestStreamResumesAfterTheServerCrashes(t *testing.T) {
	server := testserver.Start(t, testserver.Postgres)
	r := newReplica(t, server.NewDatabase(t))
	r.exec(plain)
	r.sync()
	server.Restart()
	if err := r.failure(); errors.Is(err, cdc.ErrGap) || errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("the stream ended with %v", err)
	}
	r.exec("INSERT INTO t VALUES (3)")
	r.sync()
	if copies := r.table("t").copies; copies != 1 {
		t.Errorf("t was copied %d times", copies)
	}
}

func TestPromotionIsAGapOnlyIfItLostTransactions(t *testing.T) {
	server := testserver.Start(t, testserver.Postgres)
	r := newReplica(t, server.NewDatabase(t))
	r.exec(plain)
	r.sync()
	r.stop()
	r.exec("INSERT INTO t VALUES (3); COPY (SELECT) TO '" + r.query("SHOW data_directory") + "/standby.signal'")
	server.Restart()
	wantFindings(t, r.connect().Check(r.ctx, selects), "fault server", "warning max_slot_wal_keep_size")
	r.exec("SELECT pg_promote()")
	before := r.position
	r.sync()
	r.stop()
	if copies := r.table("t").copies; copies != 1 || r.position.Token == before.Token {
		t.Errorf("t was copied %d times, and the token went from %q to %q", copies, before.Token, r.position.Token)
	}
	r.exec("INSERT INTO t VALUES (4)")
	r.sync()
	r.stop()
	r.position.Token = before.Token // as if the old primary had got this far
	if err := r.failure(); !errors.Is(err, cdc.ErrGap) {
		t.Errorf("the stream ended with %v", err)
	}
}

func TestRowsWaitUntilTheirCommitIsVisible(t *testing.T) {
	r := newReplica(t, testserver.Start(t, testserver.Postgres, "--synchronous_standby_names=absent", "--synchronous_commit=local").NewDatabase(t))
	r.exec(plain)
	r.sync()
	committed := make(chan error, 1)
	go func() {
		committed <- r.TryExec("SET synchronous_commit = on; ALTER TABLE t DROP n; ALTER TABLE t ADD n int; INSERT INTO t VALUES (3,'c',3)")
	}()
	r.eventually("SELECT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep')")
	r.eventually("SELECT sent_lsn = pg_current_wal_flush_lsn() FROM pg_stat_replication")
	r.query("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
	must(t, <-committed)
	r.sync()
	r.stop()
	if r.values["n=3"] {
		t.Error("the row was read with a catalog that did not show its transaction")
	}
}

func TestAMigrationOfManyTablesIsSettledInParts(t *testing.T) {
	const count = 300
	forEach := func(statement string) string {
		return fmt.Sprintf("DO $$ BEGIN FOR n IN 1..%d LOOP EXECUTE format('%s', n); END LOOP; END $$", count, statement)
	}
	r := sharedReplica(t, testserver.PostgresOwner)
	r.exec(forEach("CREATE TABLE t%s (id int PRIMARY KEY)"))
	r.start()
	must(t, r.source.Fence(r.ctx))
	r.stop()
	r.exec(forEach("ALTER TABLE t%s ADD c int"))
	r.mostShapes = 0
	r.start()
	must(t, r.source.Fence(r.ctx))
	r.stop()
	for name, table := range r.tables {
		if len(table.shape.Columns) != 2 {
			t.Errorf("%s has the columns %v", name, table.shape.Columns)
		}
	}
	if len(r.tables) != count || r.mostShapes == 0 || r.mostShapes >= count {
		t.Errorf("of %d tables, %d were announced in one transaction", len(r.tables), r.mostShapes)
	}
}
