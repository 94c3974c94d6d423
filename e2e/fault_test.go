package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailwater-cdc/tailwater/internal/testserver"
)

func TestLocalFilesCostOnlyTime(t *testing.T) {
	t.Parallel()
	p := pipelineWithEssays(t, testserver.Shared(t, testserver.Postgres), true)
	p.call("sync")
	lose := func(path string) { must(t, os.RemoveAll(filepath.Join(p.dir, path))) }

	lose("state/cache")
	p.db.Exec(t, "UPDATE essay SET stars = 1 WHERE id < 10; DELETE FROM essay WHERE id = 10")
	p.call("sync")
	p.assertEqual()
	p.assertStatus("essay", "streaming", 1)

	p.call("pause", "essay")
	p.db.Exec(t, "DELETE FROM essay WHERE id = 11")
	p.call("sync")
	lose("state/spool")
	p.call("resume", "essay")
	p.call("sync")
	p.assertEqual()
	p.assertStatus("essay", "streaming", 2)

	p.call("teardown")
	lose("state")
	p.db.Exec(t, "DELETE FROM essay WHERE id = 12")
	if refusal := p.expect(3, "sync").stderr; !strings.Contains(refusal, "--adopt") {
		t.Fatalf("it does not say how to adopt the table:\n%s", refusal)
	}
	p.call("sync", "--adopt")
	p.assertEqual()
}

func TestASpoolThatOverflowsCostsItsTableACopy(t *testing.T) {
	withEssaysOnEachFamily(t, func(t *testing.T, p *pipeline) {
		p.configure("state: {spool_limit: 100KB}")
		p.call("sync")
		p.db.Exec(t, "UPDATE essay SET body = concat(body, 'a'); UPDATE essay SET body = concat(body, 'b')")
		p.call("sync")
		p.assertEqual()
		p.assertStatus("essay", "streaming", 1) // a table that flows holds the reader back instead

		p.call("pause", "essay")
		p.db.Exec(t, "UPDATE essay SET body = concat(body, 'c'); INSERT INTO other VALUES (1)")
		p.call("sync")
		p.assertEqual("other")
		p.call("resume", "essay")
		p.call("sync")
		p.assertEqual()
		p.assertStatus("essay", "streaming", 2)
	})
}

func TestTheDaemonOutlivesACrashOfTheSource(t *testing.T) {
	t.Parallel()
	for _, variant := range []testserver.Variant{testserver.Postgres, testserver.MariaDB} {
		t.Run(string(variant), func(t *testing.T) {
			t.Parallel()
			server := testserver.Start(t, variant)
			p := pipelineWithEssays(t, server, variant.IsPostgres())
			p.start()
			p.call("sync")
			p.db.Exec(t, "UPDATE essay SET stars = 1")
			server.Stop()
			eventually(t, "the trouble in status", func() bool { return callJSON[struct{ Trouble string }](p, "status").Trouble != "" })
			p.call("pause", "other") // commands are taken meanwhile
			server.Restart()
			_, err := p.db.DB().ExecContext(t.Context(), "DELETE FROM essay WHERE id < 500")
			must(t, err)
			p.call("sync")
			p.assertEqual()
			p.assertStatus("essay", "streaming", 1)
			p.stop()
		})
	}
}

func TestADestinationThatIsAwayLosesNothing(t *testing.T) {
	t.Parallel()
	p := pipelineWithEssays(t, testserver.Shared(t, testserver.MySQL), false)
	p.call("sync")
	// A file in place of the table's folder fails every write to it, also for root.
	folders, err := filepath.Glob(filepath.Join(p.dir, "lake", "*", "essay*"))
	if err != nil || len(folders) != 1 {
		t.Fatalf("the table's folder is one of %v: %v", folders, err)
	}
	away := filepath.Join(p.dir, "away")
	must(t, os.Rename(folders[0], away))
	must(t, os.WriteFile(folders[0], nil, 0o600))
	p.start()
	p.db.Exec(t, "DELETE FROM essay WHERE id < 500; INSERT INTO other VALUES (1)")
	p.expect(3, "sync")
	p.assertStatus("essay", "failed", 1)
	p.assertEqual("other")
	p.stop()

	must(t, os.Remove(folders[0]))
	must(t, os.Rename(away, folders[0]))
	p.call("sync")
	p.assertEqual()
	p.assertStatus("essay", "streaming", 1)
}
