package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"

	"github.com/tailwater-cdc/tailwater/internal/testing/testserver"
)

// address stands between a pipeline and its source, as a network or a service's name does.
type address struct {
	t     testing.TB
	proxy *toxiproxy.Proxy
}

func loopback(server *testserver.Server) string { return fmt.Sprintf("127.0.0.1:%d", server.Port) }

// startProxy listens on a port that stays its own while it is stopped.
func startProxy(t testing.TB, upstream string) *toxiproxy.Proxy {
	t.Helper()
	port, err := testserver.FreePort()
	must(t, err)
	zerolog.SetGlobalLevel(zerolog.Disabled) // toxics use the global logger
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(server, "network", fmt.Sprintf("127.0.0.1:%d", port), upstream)
	must(t, proxy.Start())
	t.Cleanup(proxy.Stop)
	return proxy
}

// throughProxy has the pipeline reach the server through a new address, with further options in its URL.
func (p *pipeline) throughProxy(server *testserver.Server, options string) address {
	p.t.Helper()
	proxy := startProxy(p.t, loopback(server))
	p.configure(fmt.Sprintf("source: {url: %q}", strings.Replace(p.db.URL, loopback(server), proxy.Listen, 1)+options))
	return address{p.t, proxy}
}

func (a address) pointAt(server *testserver.Server) {
	a.t.Helper()
	must(a.t, a.proxy.Update(&toxiproxy.Proxy{Listen: a.proxy.Listen, Upstream: loopback(server), Enabled: true}))
}

// spoil applies a toxic to what the server sends, on open connections and on new ones.
func (a address) spoil(kind, attributes string) {
	a.t.Helper()
	_, err := a.proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type": %q, "attributes": %s}`, kind, attributes)))
	must(a.t, err)
}

func (a address) mend() { a.proxy.Toxics.ResetToxics(a.t.Context()) }

func (p *pipeline) awaitTrouble() {
	p.t.Helper()
	eventually(p.t, "the trouble in status", func() bool {
		p.assertRunning()
		return callJSON[struct{ Trouble string }](p, "status").Trouble != ""
	})
}

func (p *pipeline) awaitReason(table, text string) {
	p.t.Helper()
	eventually(p.t, text+" in status", func() bool { return strings.Contains(p.status(table).Reason, text) })
}

func (p *pipeline) awaitLog(text string) {
	p.t.Helper()
	eventually(p.t, text, func() bool {
		p.assertRunning()
		return strings.Contains(p.log(), text)
	})
}

// largeTransaction takes more than two megabytes of log.
const largeTransaction = "BEGIN; INSERT INTO other VALUES (1); UPDATE essay SET stars = 1, body = concat(body, 'x'); COMMIT"

func (p *pipeline) assertNoneOfTheLargeTransaction() {
	p.t.Helper()
	if rows := p.table("other").rows; len(rows) > 0 {
		p.t.Fatal("a row of a transaction that never arrived whole was written")
	}
	for _, row := range p.table("essay").project(p.t, "stars") {
		if row[0] != "0" {
			p.t.Fatal("readers see a part of a transaction")
		}
	}
}

func onEachFamilyThroughAProxy(t *testing.T, test func(*testing.T, *pipeline, address)) {
	t.Parallel()
	for variant, options := range map[testserver.Variant]string{testserver.PostgresOwner: "", testserver.MySQL: "?timeout=10s"} {
		t.Run(string(variant), func(t *testing.T) {
			t.Parallel()
			// A server of its own, since a MySQL reader gets every database's log.
			server := testserver.Start(t, variant)
			p := pipelineWithEssays(t, server, variant.IsPostgres())
			network := p.throughProxy(server, options)
			p.start()
			p.call("sync")
			test(t, p, network)
		})
	}
}

func TestRequestsAreCarriedOutWhileALargeTransactionArrives(t *testing.T) {
	t.Parallel()
	server := testserver.Start(t, testserver.Postgres)
	p := pipelineWithEssays(t, server, true)
	p.db.Exec(t, "CREATE TABLE bystander (id int PRIMARY KEY)")
	p.configure("schema: {mode: manual}")
	network := p.throughProxy(server, "")
	p.start()
	p.call("sync")
	p.db.Exec(t, "ALTER TABLE other ADD note text; ALTER TABLE bystander ADD note text")
	p.call("sync")

	network.spoil("bandwidth", `{"rate": 5}`) // in kB/s, so the transaction takes minutes
	p.db.Exec(t, largeTransaction)
	// Its first row passes a pending column, which changes the record of `other`.
	eventually(t, "a request to wait for the transaction", func() bool {
		return strings.Contains(p.expect(0, "pause", "other").stderr, "a long source transaction")
	})
	p.call("pause", "essay")
	p.assertStatus("essay", "paused", 1)
	p.call("changes", "approve", "--all", "--table", p.named("@.bystander"))
	if waiting := p.changes(); len(waiting) != 1 || waiting[0].Table != p.named("@.other") {
		t.Errorf("these changes wait: %v", waiting)
	}
	p.assertNoneOfTheLargeTransaction()

	network.mend()
	p.call("sync")
	p.assertStatus("other", "paused", 1)
	p.call("resume", "essay", "other")
	p.call("changes", "approve", "--all")
	p.call("sync")
	p.assertEqual()
	p.stop()
}

func TestAConnectionThatFailsInMidTransactionLosesNothing(t *testing.T) {
	onEachFamilyThroughAProxy(t, func(t *testing.T, p *pipeline, network address) {
		recovers := func() {
			t.Helper()
			network.mend()
			p.call("sync")
			p.assertEqual()
			p.assertStatus("essay", "streaming", 1)
			p.db.Exec(t, "DELETE FROM other; UPDATE essay SET stars = 0")
			p.call("sync")
		}
		t.Log("cut, at every attempt")
		network.spoil("limit_data", `{"bytes": 1500000}`)
		p.db.Exec(t, largeTransaction)
		eventually(t, "two cuts", func() bool { return strings.Count(p.log(), "the pipeline was interrupted") >= 2 })
		p.assertNoneOfTheLargeTransaction()
		recovers()

		t.Log("too slow for a stop to wait")
		network.spoil("bandwidth", `{"rate": 50}`) // in kB/s
		p.db.Exec(t, largeTransaction)
		time.Sleep(time.Second)
		p.stop()
		p.assertNoneOfTheLargeTransaction()
		network.mend()
		p.start()
		recovers()

		t.Log("a black hole")
		network.spoil("bandwidth", `{"rate": 50}`)
		p.db.Exec(t, largeTransaction)
		time.Sleep(2 * time.Second)
		network.spoil("timeout", `{"timeout": 0}`)
		p.awaitTrouble()
		p.assertNoneOfTheLargeTransaction()
		recovers()
		p.stop()
	})
}
