package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Garbage may grow to the greater of these before it is collected. Go's default, as much again as is live, suits
// neither state of a pipeline: a large heap is Arrow buffers, which have no pointers and cost next to nothing to
// collect, and a small one is passed many times a second by commits that each leave megabytes behind.
const (
	garbageBytes   = 48 << 20
	garbagePercent = 33
)

// paceCollector sets the next collection's target, and does so again after each collection.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	const smallestHeap = 8 << 20
	debug.SetGCPercent(int(max(garbagePercent, 100*garbageBytes/max(live[0].Value.Uint64(), smallestHeap))))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}
