package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// inbox is a webhook that keeps what a pipeline notifies.
type inbox struct {
	pipeline *pipeline

	mu     sync.Mutex
	bodies []string
}

func (p *pipeline) newInbox() *inbox {
	box := &inbox{pipeline: p}
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a cut body names no kind
		box.mu.Lock()
		defer box.mu.Unlock()
		box.bodies = append(box.bodies, string(body))
	}))
	p.t.Cleanup(hook.Close)
	p.configure(fmt.Sprintf("notify: [{webhook: {url: %q}}]", hook.URL))
	return box
}

// of returns the deliveries that have a notice of the kind.
func (box *inbox) of(kind string) []string {
	box.mu.Lock()
	defer box.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(box.bodies), func(body string) bool { return !strings.Contains(body, `"kind":"`+kind+`"`) })
}

func (box *inbox) await(kind string) {
	box.pipeline.t.Helper()
	eventually(box.pipeline.t, "the notice "+kind, func() bool { return len(box.of(kind)) > 0 })
}
