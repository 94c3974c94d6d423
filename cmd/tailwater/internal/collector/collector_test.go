package collector

import (
	"os"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func garbageAllowed() int64 {
	samples := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

// collectUntil collects until the garbage that is allowed lies between two numbers of megabytes.
func collectUntil(t *testing.T, least, most int64) {
	t.Helper()
	var allowed int64
	for range 500 {
		runtime.GC()
		time.Sleep(time.Millisecond) // for the finalizer
		if allowed = garbageAllowed() >> 20; least <= allowed && allowed <= most {
			return
		}
	}
	t.Fatalf("%d MB of garbage are allowed, not %d to %d", allowed, least, most)
}

func TestGarbageFollowsTheLiveHeap(t *testing.T) {
	if os.Getenv("GOGC") != "" {
		t.Skip("GOGC sets the pace")
	}
	held := make([]byte, 100<<20)
	collectUntil(t, 46, 50)
	runtime.KeepAlive(held)

	held = make([]byte, 600<<20)
	collectUntil(t, 190, 205)
	runtime.KeepAlive(held)

	collectUntil(t, 40, 55)
}
