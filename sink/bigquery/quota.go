package bigquery

import (
	"cmp"
	"maps"
	"sync"
	"time"
)

const defaultLoadJobsPerDay = 80_000

// quota shares a day's load jobs evenly among the tables that were flushed lately.
type quota struct {
	spacing time.Duration // between any two load jobs

	mu      sync.Mutex
	flushed map[string]time.Time
}

func newQuota(jobsPerDay int) *quota {
	return &quota{spacing: 24 * time.Hour / time.Duration(cmp.Or(jobsPerDay, defaultLoadJobsPerDay)), flushed: map[string]time.Time{}}
}

func (q *quota) use(table string, now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.flushed[table] = now
}

func (q *quota) interval(now time.Time) time.Duration {
	q.mu.Lock()
	defer q.mu.Unlock()
	// A table that only waits for its turn must not count as quiet.
	quietAfter := max(30*time.Minute, 2*q.spacing*time.Duration(len(q.flushed)))
	maps.DeleteFunc(q.flushed, func(_ string, at time.Time) bool { return now.Sub(at) > quietAfter })
	return q.spacing * time.Duration(len(q.flushed))
}
