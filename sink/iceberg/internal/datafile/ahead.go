package datafile

import (
	"cmp"
	"io"
	"slices"
	"sync"

	"github.com/tailwater-cdc/tailwater/internal/base/task"
)

// extent is a range of a file's bytes.
type extent struct{ start, length int64 }

// readAhead holds one extent of a file while it fetches the next. The Parquet library would ask for each column by
// itself, and wait for each: in an object store, a dozen requests for every few megabytes.
type readAhead struct {
	source     io.ReaderAt
	held, next fetched
	fetching   task.Task
}

type fetched struct {
	start   int64
	content []byte
}

// spareExtents serve the next file, since a recall goes through many.
var spareExtents = sync.Pool{New: func() any { return new([]byte) }}

func (f fetched) release() {
	if f.content != nil {
		spareExtents.Put(&f.content)
	}
}

// advance waits for the extent that was asked for last, holds it, and asks for another, which may be empty. No read may
// run meanwhile.
func (a *readAhead) advance(to extent) error {
	if err := a.fetching.Wait(); err != nil {
		return err
	}
	a.held.release()
	if a.held, a.next = a.next, (fetched{}); to.length == 0 {
		return nil
	}
	next := fetched{to.start, slices.Grow((*spareExtents.Get().(*[]byte))[:0], int(to.length))[:to.length]}
	a.next = next
	a.fetching.Start(func() error {
		if n, err := a.source.ReadAt(next.content, next.start); n < len(next.content) {
			return cmp.Or(err, io.ErrUnexpectedEOF)
		}
		return nil
	})
	return nil
}

// stop ends the reading.
func (a *readAhead) stop() {
	_ = a.fetching.Wait() // nothing needs what it brings
	a.held.release()
	a.next.release()
}

// ReadAt goes to the source for what is not held.
func (a *readAhead) ReadAt(p []byte, offset int64) (int, error) {
	if at := offset - a.held.start; at >= 0 && at <= int64(len(a.held.content)-len(p)) {
		return copy(p, a.held.content[at:]), nil
	}
	return a.source.ReadAt(p, offset)
}
