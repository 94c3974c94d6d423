package bigquery

import (
	"strconv"
	"testing"
	"time"
)

func TestQuotaOverADay(t *testing.T) {
	for _, tables := range []int{1, 400, 5000} {
		q, start := newQuota(0), time.Now()
		flushed := make([]time.Time, tables)
		loads := 0
		for now := start; now.Sub(start) < 24*time.Hour; now = now.Add(10 * time.Second) {
			interval := q.interval(now)
			for i := range flushed {
				if now.Sub(flushed[i]) >= interval {
					q.use(strconv.Itoa(i), now)
					flushed[i], loads = now, loads+1
				}
			}
		}
		if loads > 90_000 || loads < min(tables*8640, 75_000) {
			t.Errorf("%d tables that ask for a flush every 10 s ran %d load jobs", tables, loads)
		}
		if interval := q.interval(start.Add(30 * time.Hour)); interval != 0 {
			t.Errorf("%d quiet tables still wait %v", tables, interval)
		}
	}
}
