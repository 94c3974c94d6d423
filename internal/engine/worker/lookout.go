package worker

import (
	"iter"

	"github.com/tailwater-cdc/tailwater/internal/engine/convert"
	"github.com/tailwater-cdc/tailwater/internal/store/spool"
	"github.com/tailwater-cdc/tailwater/sink"
)

// lookout reads the spool in front of a replay, when it is asked to.
type lookout struct {
	spool    *spool.Spool
	shape    sink.Shape
	from, to uint64
	latest   uint64 // the last place that the replay has come to

	next func() (spool.Entry, error, bool) // nil until it is asked
	stop func()
	by   int // entries beyond the one that is being written; below 0 while it is behind
}

// follow notes that the replay has come to an entry. A lookout that is behind will start again there, rather than read
// all that lies between. It can start only where a transaction does.
func (l *lookout) follow(entry spool.Entry) {
	place := entry.Runs[len(entry.Runs)-1].Place
	if l.by--; l.by < 0 && place > l.latest {
		l.close()
		l.from, l.by = place, -1
	}
	l.latest = place
}

// lead is a keep.Lead.
func (l *lookout) lead() (spool.Entry, bool) {
	if l.next == nil {
		l.next, l.stop = iter.Pull2(l.spool.Skim(l.from, l.to))
	}
	entry, err, more := l.next()
	for l.by++; l.by <= 0 && more; l.by++ {
		entry, err, more = l.next()
	}
	if err != nil || !more { // the replay will meet a failure itself
		return spool.Entry{}, false
	}
	entry.Batch, err = convert.ToShape(entry.Batch, l.shape)
	return entry, err == nil
}

func (l *lookout) close() {
	if l.next != nil {
		l.stop()
	}
	l.next, l.stop = nil, nil
}
