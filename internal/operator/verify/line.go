package verify

import (
	"math"
	"time"
)

// never stands for a time that is NULL.
const never = math.MaxInt64

type stateKind int64

const (
	liveRow stateKind = iota
	rowVersion
	deleteVersion
)

// state is a row of a table, or a version in its history. Its times are in microseconds.
type state struct {
	id                      rowID
	kind                    stateKind
	digest                  digest
	version, slot, from, to int64
}

func (s state) isCurrent() bool { return s.kind == rowVersion && s.to == never }

// line sums up one key's states, in any order.
type line struct {
	row, current digest // 0 for none
	latest       int64  // the highest version
}

func (l *line) add(s state) {
	switch {
	case s.kind == liveRow:
		l.row = s.digest // a row that is there twice is the table's fault, and not the history's
	case s.isCurrent():
		l.current += s.digest
	}
	l.latest = max(l.latest, s.version)
}

func (l line) agrees() bool { return l.row == l.current }

// eachLine passes on every key, and whether its versions fail to follow each other.
func eachLine(states *sorter, exactSince time.Time, each func(id rowID, l line, broken bool) error) error {
	var id rowID
	var l line
	var last *state // the key's latest version so far
	var previous state
	var begun, broken bool
	end := func() error {
		if !begun {
			return nil
		}
		return each(id, l, broken || last != nil && !fits(*last, nil, exactSince))
	}
	for s, err := range states.sorted() {
		if err == nil && (!begun || s.id != id) {
			err = end()
			id, l, last, begun, broken = s.id, line{}, nil, true, false
		}
		if err != nil {
			return err
		}
		if l.add(s); s.kind != liveRow {
			broken = broken || last != nil && !fits(*last, &s, exactSince)
			previous, last = s, &previous
		}
	}
	return end()
}

// fits reports whether a version is sound, and is followed by the next, if there is one. Versions may be missing from before
// the history was exact, as a narrower `where` removes some.
func fits(v state, next *state, exactSince time.Time) bool {
	mayLackNext := v.to <= exactSince.UnixMicro()
	switch {
	case v.from == never || v.from > v.to || v.kind == deleteVersion && v.from != v.to:
		return false
	case next == nil && v.slot == 0:
		return v.kind == deleteVersion || v.to == never
	case v.slot != v.version:
		return false
	case next == nil: // a delete has left slot 0 if a very large transaction inserted its key and deleted it again
		return v.kind == deleteVersion || mayLackNext
	case next.version == v.version || next.from < v.to:
		return false
	}
	return next.from == v.to || v.kind == deleteVersion || mayLackNext
}
