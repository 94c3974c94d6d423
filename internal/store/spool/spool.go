// Package spool holds a table's changes between the log and the destination: in memory up to a budget, and on disk
// beyond it or when they must survive a crash.
package spool

import (
	"errors"
	"iter"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tailwater-cdc/tailwater/cdc"
)

// ErrLost means that changes which the spool should hold are gone or damaged.
var ErrLost = errors.New("a part of the spool is missing or damaged")

// None is the place that comes after all others.
const None = math.MaxUint64

// Run is the consecutive rows of a batch that belong to one transaction.
type Run struct {
	Place uint64 // of the transaction in the log
	Start int    // its first row
	At    int64  // its commit time in microseconds since 1970, or 0 if that was not kept
}

// Entry is a batch and the transactions that it came from. A truncation is an entry with one run and no row.
type Entry struct {
	Batch cdc.Batch
	Runs  []Run
	// Evicted lists, in ascending order, the deletes that stand for a row which `where` does not let through.
	Evicted []int32
}

// PlaceOf is the place of the transaction that a row belongs to.
func (e Entry) PlaceOf(row int) uint64 {
	for i := len(e.Runs) - 1; i > 0; i-- {
		if e.Runs[i].Start <= row {
			return e.Runs[i].Place
		}
	}
	return e.Runs[0].Place
}

// between keeps the transactions from one place up to another.
func (e Entry) between(from, to uint64) (Entry, bool) {
	var part Entry
	start, end := 0, e.Batch.Len()
	for _, run := range e.Runs {
		if run.Place >= to {
			end = run.Start
			break
		}
		if run.Place >= from {
			if part.Runs == nil {
				start = run.Start
			}
			part.Runs = append(part.Runs, Run{run.Place, run.Start - start, run.At})
		}
	}
	if part.Runs == nil {
		return part, false
	}
	part.Batch = e.Batch.Slice(start, end)
	for _, row := range e.Evicted {
		if int(row) >= start && int(row) < end {
			part.Evicted = append(part.Evicted, row-int32(start))
		}
	}
	return part, true
}

// Spool is one table's changes, in log order. It is safe for concurrent use.
type Spool struct {
	disk Disk
	read atomic.Int64

	mu       sync.Mutex
	segments []*segment // older than everything in memory
	memory   []Entry
	inMemory int64
	trimmed  uint64 // places below it are no longer needed
	volatile uint64 // the first place that a crash would lose
	expected uint64 // the first place of rows that are on their way
	lostTo   uint64 // places below it may be missing
	resets   int
	dates    []Date // by place
}

// Expect says that rows from this place on are being gathered for the next Append, or with None that no rows are.
// They count as held and as volatile meanwhile, so that nobody takes the spool for complete without them.
func (s *Spool) Expect(place uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expected = place
}

// Append adds an entry whose places are no lower than any before it. It holds all the rows that were expected.
func (s *Spool) Append(entry Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expected = None
	if last(entry) < s.trimmed {
		return
	}
	s.memory = append(s.memory, entry)
	s.inMemory += entry.Batch.Size()
	s.volatile = min(s.volatile, entry.Runs[0].Place)
}

func last(entry Entry) uint64 { return entry.Runs[len(entry.Runs)-1].Place }

// Size returns the bytes held in memory and on disk.
func (s *Spool) Size() (memory, disk int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seg := range s.segments {
		disk += seg.Length
	}
	return s.inMemory, disk
}

// Bytes is all that the spool holds, in memory and on disk.
func (s *Spool) Bytes() int64 {
	memory, disk := s.Size()
	return memory + disk
}

// Volatile is the first place that is needed and that a crash would lose, or None.
func (s *Spool) Volatile() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return min(s.volatile, s.expected)
}

// Holds reports whether a transaction from one place up to another may be in the spool.
func (s *Spool) Holds(from, to uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if from >= to {
		return false
	}
	if from < s.lostTo || s.expected < to {
		return true
	}
	for _, seg := range s.segments {
		if seg.Last >= from && seg.First < to {
			return true
		}
	}
	for _, entry := range s.memory {
		if last(entry) >= from && entry.Runs[0].Place < to {
			return true
		}
	}
	return false
}

// heldByReader is how many bytes of entries a reader may keep in memory while it goes through the files before them.
// The spool may spill those entries and fill up again meanwhile, so they count against no budget.
const heldByReader = 8 << 20

// Read yields the transactions from one place up to another. Trim may run meanwhile: what it removes is passed over.
func (s *Spool) Read(from, to uint64) iter.Seq2[Entry, error] {
	return s.entries(from, to, freshRoom)
}

func freshRoom(size int) []byte { return make([]byte, size) }

// Skim is Read for a reader that is done with an entry's values when it takes the next, which may use their memory.
func (s *Spool) Skim(from, to uint64) iter.Seq2[Entry, error] {
	var buffer []byte
	return s.entries(from, to, func(size int) []byte {
		buffer = slices.Grow(buffer[:0], size)
		return buffer[:size]
	})
}

func (s *Spool) entries(from, to uint64, room func(int) []byte) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		s.mu.Lock()
		if s.inMemory > heldByReader && len(s.filesBetween(from, to)) > 0 {
			_ = s.spill() // what stays in memory is read from there
		}
		files, memory := s.filesBetween(from, to), slices.Clone(s.memory)
		resets, lost, dates := s.resets, from < s.lostTo && from < to, s.dates
		s.mu.Unlock()
		if lost {
			yield(Entry{}, ErrLost)
			return
		}
		for _, file := range files {
			for entry, err := range s.readSegment(file, from, to, room) {
				if err != nil && s.wasTrimmed(file, resets) {
					break
				}
				s.read.Add(1)
				if !yield(dated(entry, dates), err) || err != nil {
					return
				}
			}
		}
		for i, entry := range memory {
			memory[i] = Entry{} // it may have been spilled since
			s.read.Add(1)
			if part, ok := entry.between(from, to); ok && !yield(part, nil) {
				return
			}
		}
	}
}

// EntriesRead grows for as long as any reader makes progress.
func (s *Spool) EntriesRead() int64 { return s.read.Load() }

func (s *Spool) filesBetween(from, to uint64) (files []Segment) {
	for _, seg := range s.segments {
		if seg.Last >= from && seg.First < to && from < to {
			files = append(files, seg.Segment)
		}
	}
	return files
}

func (s *Spool) wasTrimmed(file Segment, resets int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return resets == s.resets && file.Last < s.trimmed
}

// Trim releases the transactions below a place.
func (s *Spool) Trim(below uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if below <= s.trimmed {
		return
	}
	s.trimmed = below
	for len(s.dates) > 0 && s.dates[0].Place < below {
		s.dates = s.dates[1:]
	}
	for len(s.segments) > 0 && s.segments[0].Last < below {
		s.remove(s.segments[0].Segment)
		s.segments = s.segments[1:]
	}
	released := 0
	for ; released < len(s.memory) && last(s.memory[released]) < below; released++ {
		s.inMemory -= s.memory[released].Batch.Size()
	}
	if released > 0 { // the old array would keep the batches alive
		s.memory = append([]Entry(nil), s.memory[released:]...)
	}
	switch {
	case len(s.memory) == 0 && (len(s.segments) == 0 || s.segments[len(s.segments)-1].Last < s.volatile):
		s.volatile = None
	case s.volatile != None:
		s.volatile = max(s.volatile, below)
	}
}

// Reset empties the spool. Places may start again from zero.
func (s *Spool) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seg := range s.segments {
		s.remove(seg.Segment)
	}
	s.segments, s.memory, s.inMemory, s.trimmed, s.volatile, s.lostTo = nil, nil, 0, 0, None, 0
	s.dates = nil
	s.resets++
}

// Scratch returns an empty spool on the same disk, for rows that are needed only until its Reset.
func (s *Spool) Scratch() *Spool { return Open(s.disk, Manifest{}) }
