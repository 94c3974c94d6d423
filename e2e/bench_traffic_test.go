package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/errgroup"
)

// traffic is a steady stream of single-row transactions, inserts and updates by turns, that goes round some tables.
// They come from one session and write their number into their row, so the highest number in a snapshot tells which
// of them it holds.
type traffic struct {
	b         *testing.B
	lake      lake
	tables    []orders
	watched   int // how many of the first tables have their delays measured
	perSecond int

	sentAt    []time.Time // by number; a little before the commit
	sightings map[string][]sighting
}

// sighting is when a reader first found a snapshot to be its table's current one.
type sighting struct {
	at       time.Time
	snapshot int64
}

// firstMark is above every shop of the rows that were there before.
const firstMark = 1000

func (t *traffic) statement(number int) string {
	o, round := t.tables[number%len(t.tables)], number/len(t.tables)
	if round%2 == 1 {
		return fmt.Sprintf("UPDATE %s SET shop = %d, quantity = quantity + 1 WHERE id = %s", o.name, firstMark+number, o.scatteredKey(round/2))
	}
	return fmt.Sprintf("INSERT INTO %s VALUES (%d, %d, 1, %[2]d, 9.99, 'user%[2]d', 'city1', '%096[2]x', '2025-01-01', true)",
		o.name, o.rows+1+round/2, firstMark+number)
}

// send keeps the pace by sending several in one round trip. A server that is too slow shows in the rate.
func (t *traffic) send(ctx context.Context) error {
	const perTrip = 20
	for began := time.Now(); ctx.Err() == nil; {
		var due strings.Builder
		now := time.Now()
		behind := int(now.Sub(began).Seconds()*float64(t.perSecond)) - len(t.sentAt)
		for range min(behind, perTrip) {
			if statement := t.statement(len(t.sentAt)); t.tables[0].db.Variant.IsPostgres() {
				due.WriteString("BEGIN; " + statement + "; COMMIT;") // or they would share one transaction
			} else {
				due.WriteString(statement + ";")
			}
			t.sentAt = append(t.sentAt, now)
		}
		if due.Len() > 0 {
			if err := t.tables[0].db.TryExec(due.String()); err != nil {
				return err
			}
		}
		if behind <= perTrip {
			time.Sleep(5 * time.Millisecond)
		}
	}
	return nil
}

func (t *traffic) watch(ctx context.Context) error {
	t.sightings = map[string][]sighting{}
	for heads := map[string]string{}; ctx.Err() == nil; time.Sleep(time.Duration(t.watched) * 20 * time.Millisecond) {
		for _, o := range t.tables[:t.watched] {
			head, err := t.lake.head(o.name)
			if err != nil {
				return err
			}
			if head == heads[o.name] {
				continue
			}
			snapshot, err := currentSnapshot(head)
			if err != nil {
				return err
			}
			heads[o.name], t.sightings[o.name] = head, append(t.sightings[o.name], sighting{time.Now(), snapshot})
		}
	}
	return nil
}

// during sends and watches while a function runs, and then checks the tables. The traffic goes on for the given
// time more, so that the transactions that count arrive unforced and under the same load.
func (t *traffic) during(p *pipeline, tail time.Duration, meanwhile func()) {
	sending, stopSending := context.WithCancel(t.b.Context())
	defer stopSending()
	watching, stopWatching := context.WithCancel(t.b.Context())
	defer stopWatching()
	var sender, watcher errgroup.Group
	sender.Go(func() error { return t.send(sending) })
	watcher.Go(func() error { return t.watch(watching) })
	meanwhile()
	time.Sleep(tail)
	stopSending()
	must(t.b, sender.Wait())
	p.call("sync")
	time.Sleep(time.Second) // for the watcher to see the last commits
	stopWatching()
	must(t.b, watcher.Wait())
	for _, o := range t.tables {
		t.lake.assertTotals(o.name, o.totals(t.b))
	}
}

// arrival is one transaction's way to a reader.
type arrival struct{ sent, readable time.Time }

// arrivals reads each snapshot that was seen. That is done afterwards, so as not to take the daemon's processor.
func (t *traffic) arrivals() (all []arrival) {
	for first, o := range t.tables[:t.watched] {
		loaded, next := t.lake.table(o.name), first
		for _, seen := range t.sightings[o.name] {
			newest := -1
			t.lake.scan(loaded.Scan(table.WithSnapshotID(seen.snapshot), table.WithSelectedFields("shop"),
				table.WithRowFilter(iceberg.GreaterThanEqual(iceberg.Reference("shop"), int32(firstMark+next)))), func(batch arrow.RecordBatch) {
				for _, mark := range batch.Column(0).(*array.Int32).Int32Values() {
					newest = max(newest, int(mark)-firstMark)
				}
			})
			for ; next <= newest; next += len(t.tables) {
				all = append(all, arrival{t.sentAt[next], seen.at})
			}
		}
		if next < len(t.sentAt) {
			t.b.Fatalf("no snapshot of %s that was seen holds transaction %d of %d", o.name, next, len(t.sentAt))
		}
	}
	return all
}

// period is a stretch of time.
type period struct{ from, to time.Time }

func periodOf(work func()) period {
	from := time.Now()
	work()
	return period{from, time.Now()}
}

func (p period) holds(moment time.Time) bool { return !moment.Before(p.from) && moment.Before(p.to) }

// describeDelays sums up the transactions that were sent in some periods.
func (t *traffic) describeDelays(all []arrival, periods ...period) string {
	var delays []time.Duration
	var length time.Duration
	for _, p := range periods {
		length += p.to.Sub(p.from)
		for _, a := range all {
			if p.holds(a.sent) {
				delays = append(delays, a.readable.Sub(a.sent))
			}
		}
	}
	if len(delays) == 0 {
		t.b.Fatal("no transaction was sent in the time that counts")
	}
	slices.Sort(delays)
	percentile := func(n int) float64 { return delays[(len(delays)-1)*n/100].Seconds() }
	rate := float64(len(delays)*len(t.tables)/t.watched) / length.Seconds()
	return fmt.Sprintf("p50 %.2f s, p99 %.2f s, most %.2f s at %.0f transactions/s for %.0f s",
		percentile(50), percentile(99), percentile(100), rate, length.Seconds())
}
