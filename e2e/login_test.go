package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tailwater-cdc/tailwater/internal/testing/iamfake"
	"github.com/tailwater-cdc/tailwater/internal/testing/testserver"
)

// assertCheckSays holds `check` to an exit code, and to printing all the mentions.
func (p *pipeline) assertCheckSays(code int, mentions ...string) {
	p.t.Helper()
	r := p.expect(code, "check")
	said := strings.Join(strings.Fields(r.stdout+r.stderr), " ")
	for _, mention := range mentions {
		if !strings.Contains(said, mention) {
			p.t.Errorf("`check` does not say %q:\n%s%s", mention, r.stdout, r.stderr)
		}
	}
}

func (p *pipeline) assertLogLacks(secret string) {
	p.t.Helper()
	if strings.Contains(p.log()+p.call("status", "--json"), secret) {
		p.t.Errorf("the log or the status shows %q", secret)
	}
}

func TestAPasswordInAFileRotatesWithoutARestart(t *testing.T) {
	t.Parallel()
	for _, variant := range []testserver.Variant{testserver.Postgres, testserver.MariaDB} {
		t.Run(string(variant), func(t *testing.T) {
			t.Parallel()
			server := testserver.Start(t, variant)
			create, alter := "CREATE USER cdc@localhost; GRANT ALL ON *.* TO cdc@localhost", "ALTER USER cdc@localhost IDENTIFIED BY '%s'; KILL USER cdc"
			if variant.IsPostgres() {
				server.Guard("host all all 127.0.0.1/32 scram-sha-256")
				create = "CREATE ROLE cdc LOGIN SUPERUSER"
				alter = "ALTER ROLE cdc PASSWORD '%s'"
			}
			p := pipelineWithTable(t, server)
			p.db.Exec(t, create)
			rotate := func(password string) {
				p.db.Exec(t, fmt.Sprintf(alter, password))
				if variant.IsPostgres() {
					p.db.Exec(t, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'cdc'")
				}
				must(t, os.WriteFile(filepath.Join(p.dir, "password"), []byte(password+"\n"), 0o600))
			}
			rotate("hush-1")
			url := strings.NewReplacer("root@", "cdc:${file:password}@", "postgres@", "cdc@").Replace(p.db.URL)
			p.configure(fmt.Sprintf("{source: {url: %q}, flush_interval: 100ms}", url))
			if variant.IsPostgres() {
				p.configure("source: {password: '${file:password}'}")
			}
			p.start()
			p.call("sync")
			rotate("hush-2")
			p.db.Exec(t, "INSERT INTO item VALUES (2)")
			eventually(t, "the new row", func() bool { return len(p.table("item").rows) == 2 })
			p.assertVerified()
			p.assertLogLacks("hush")
			p.stop()
		})
	}
}

// The server's `password` method stands in for the clouds' own, which ask for the token in the same way.
func TestATokenIsFetchedForEachConnectionAndSentOnlyWithinTLS(t *testing.T) {
	t.Parallel()
	server := testserver.Start(t, testserver.Postgres)
	server.Guard("host all all 127.0.0.1/32 password")
	p := pipelineWithTable(t, server)
	p.db.Exec(t, "CREATE ROLE cdc LOGIN SUPERUSER PASSWORD 'hush-1'")
	plain := strings.Replace(p.db.URL, "postgres@", "cdc@", 1)
	secure := strings.Replace(plain, "sslmode=disable", "sslmode=verify-full&sslrootcert="+server.DataPath("server.crt"), 1)

	p.configure(fmt.Sprintf("source: {url: %q, password: hush-1}", plain))
	p.assertCheckSays(exitFailure, "never sent without TLS", "sslmode=require")
	p.setURL(strings.Replace(plain, "disable", "allow", 1))
	p.assertCheckSays(0)

	var token atomic.Value
	token.Store("")
	p.env = append(iamfake.AWS(), iamfake.Google(t, func() string { return token.Load().(string) })...)
	p.configure(fmt.Sprintf("{source: {url: %q, password: '', iam: aws}, flush_interval: 100ms}", plain))
	p.assertCheckSays(exitFailure, "turns TLS off")
	p.setURL(secure)
	p.assertCheckSays(exitFailure, "rds-db:connect", "rds.iam_auth_for_replication")
	p.configure("source: {iam: google}")
	p.assertCheckSays(exitFailure, "invalid_grant", "GOOGLE_APPLICATION_CREDENTIALS")

	token.Store("hush-1")
	p.start()
	p.call("sync")
	token.Store("hush-2")
	p.db.Exec(t, "ALTER ROLE cdc PASSWORD 'hush-2'")
	p.db.Exec(t, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'cdc'; INSERT INTO item VALUES (2)")
	eventually(t, "the new row", func() bool { return len(p.table("item").rows) == 2 })
	p.assertVerified()
	p.assertLogLacks("hush")
	p.stop()
}

func TestACopyOutlivesTheLossOfItsTunnel(t *testing.T) {
	withEssaysOnEachFamily(t, func(t *testing.T, p *pipeline) {
		bastion := testserver.StartBastion(t)
		link := startProxy(t, bastion.Address)
		strangers := testserver.StartBastion(t).HostKey
		p.configure(fmt.Sprintf("source: {ssh: {host: %q, user: %q, key_file: %q, host_key: %q}}", link.Listen, bastion.User, bastion.KeyFile, strangers))
		p.assertCheckSays(exitFailure, "host key is not trusted", "SHA256:", "source.ssh.host_key")
		p.configure(fmt.Sprintf("source: {ssh: {host_key: %q}}", bastion.HostKey))
		p.configure(slowCopy)
		p.start()
		p.awaitCopied(4)

		link.Stop()
		p.db.Exec(t, "UPDATE essay SET id = -1 WHERE id = 900; UPDATE essay SET stars = 5 WHERE id IN (2, 950); DELETE FROM essay WHERE id IN (3, 960)")
		p.awaitLog("cannot reach the bastion")
		must(t, link.Start())
		p.awaitCopied(p.copied() + 4)

		p.configure(fmt.Sprintf("source: {ssh: {host_key: %q}}", strangers))
		p.signal(syscall.SIGHUP)
		p.awaitLog("was not reloaded")
		p.configure(fmt.Sprintf("source: {ssh: {host: %q, host_key: %q}}", bastion.Address, bastion.HostKey))
		p.configure(fastCopy)
		p.signal(syscall.SIGHUP)
		p.call("sync")
		link.Stop() // the reload has moved the daemon off it
		p.db.Exec(t, "INSERT INTO other VALUES (1)")
		p.assertVerified()
		p.assertEqual()
		p.assertStatus("essay", "streaming", 1)
		p.stop()
	})
}
