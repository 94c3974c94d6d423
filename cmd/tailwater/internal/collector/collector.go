// Package collector paces the garbage collector of the program that imports it, unless GOGC is set.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Garbage may grow to the greater of these before it is collected. Go's default, as much again as is live, suits
// neither state of a pipeline: a large heap is Arrow buffers, which have no pointers and cost next to nothing to
// collect, and a small one is passed many times a second by commits that each leave megabytes behind.
const (
	garbageBytes   = 48 << 20
	garbagePercent = 33
)

// A package with so few imports is initialised before the large libraries, whose garbage is a third of a start's cost
// at the default pace.
func init() {
	if os.Getenv("GOGC") == "" {
		pace()
	}
}

// pace sets the next collection's target, and does so again after each collection.
func pace() {
	runtime.SetFinalizer(new(sentinel), func(*sentinel) { pace() }) // first, since a lower target may start a collection
	setTarget()
	time.AfterFunc(collectionTime, setTarget) // a collection that is running already spares the sentinel
}

// collectionTime is about the longest that a collection takes.
const collectionTime = 25 * time.Millisecond

func setTarget() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	const smallestHeap = 4 << 20 // Go scales its first target from this, so a start passes with no collection
	debug.SetGCPercent(int(max(garbagePercent, 100*garbageBytes/max(live[0].Value.Uint64(), smallestHeap))))
}

// sentinel tells that a collection has ended. It must do so early, since the percentage for a small heap lets a larger
// one grow far too much. Large objects with pointers are swept first, and a finalizer, unlike a cleanup, does not wait
// for the rest of the sweep.
type sentinel [8 << 10]*byte
