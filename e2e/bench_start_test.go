package e2e

import (
	"testing"

	"github.com/tailwater-cdc/tailwater/internal/testing/testserver"
)

// BenchmarkStart times a command that does no work of its own.
func BenchmarkStart(b *testing.B) {
	p := newPipeline(b, benchServer(b, testserver.Postgres).NewDatabase(b))
	runs := make([]usage, 21)
	for i := range runs {
		runs[i] = measure(b, p.command(b.Context(), "version"))
	}
	used := typical(runs)
	printFigures(b, "version", "%.3f s; CPU %.3f s, peak %d MB", used.wall.Seconds(), used.cpu.Seconds(), used.peakMB)
	b.ReportMetric(0, "ns/op")
}
