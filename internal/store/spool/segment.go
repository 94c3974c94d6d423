package spool

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"
)

// segmentBytes is where a file is closed, and so how finely disk space is given back.
const segmentBytes = 32 << 20

// Manifest says what is safely on disk. It is kept in the state, so that a lost spool is noticed.
type Manifest struct {
	Segments []Segment `json:"segments,omitempty"`
	LostTo   uint64    `json:"lost_to,omitempty"`
	Dates    []Date    `json:"dates,omitempty"`
}

// Segment is one file of a spool.
type Segment struct {
	Name   string `json:"name"`
	Length int64  `json:"length"`
	First  uint64 `json:"first"`
	Last   uint64 `json:"last"`
}

type segment struct {
	Segment
	synced bool
	closed bool // nothing more is appended to it
}

// Open returns the spool that the manifest describes. A file that is missing shows only when it is read, because
// files are also missing when they were trimmed after the manifest was saved, and then nobody reads that far back.
func Open(disk Disk, manifest Manifest) *Spool {
	s := &Spool{disk: disk, volatile: None, expected: None, lostTo: manifest.LostTo, dates: slices.Clip(manifest.Dates)}
	for _, file := range manifest.Segments {
		s.segments = append(s.segments, &segment{Segment: file, synced: true, closed: true})
	}
	return s
}

// Sweep removes the files that none of the manifests lists: what a crash left behind.
func Sweep(disk Disk, manifests []Manifest) error {
	listed := map[string]bool{}
	for _, manifest := range manifests {
		for _, file := range manifest.Segments {
			listed[file.Name] = true
		}
	}
	names, err := disk.List()
	for _, name := range names {
		if !listed[name] {
			err = errors.Join(err, disk.Remove(name))
		}
	}
	return err
}

// Spill moves everything in memory to disk, without making it durable. After an error nothing is lost.
func (s *Spool) Spill() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.spill()
}

func (s *Spool) spill() error {
	for len(s.memory) > 0 {
		if n := len(s.segments); n == 0 || s.segments[n-1].closed {
			name := rand.Text() + ".spool"
			s.segments = append(s.segments, &segment{Segment: Segment{Name: name, First: s.memory[0].Runs[0].Place}})
		}
		seg := s.segments[len(s.segments)-1]
		if err := s.fill(seg); err != nil {
			if seg.closed = true; seg.Length == 0 {
				s.remove(seg.Segment)
				s.segments = s.segments[:len(s.segments)-1]
			}
			return fmt.Errorf("write the spool: %w", err)
		}
	}
	s.memory = nil
	return nil
}

// fill appends entries from memory until the segment is full.
func (s *Spool) fill(seg *segment) (err error) {
	file, err := s.disk.Create(seg.Name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	buffer := bufio.NewWriterSize(nil, int(min(s.inMemory, bufferBytes)))
	for len(s.memory) > 0 && !seg.closed {
		entry := s.memory[0]
		length, err := writeFrame(file, seg.Length, buffer, entry)
		if err != nil {
			return err
		}
		seg.Length, seg.Last, seg.synced = seg.Length+length, last(entry), false
		seg.closed = seg.Length >= segmentBytes
		s.memory, s.inMemory = s.memory[1:], s.inMemory-entry.Batch.Size()
	}
	return nil
}

// Sync makes the transactions below a place durable, as far as their rows have arrived. It returns a manifest that
// covers exactly those, and the place that it got to. The caller stores both before it lets go of the log.
func (s *Spool) Sync(below uint64) (manifest Manifest, through uint64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.spill(); err != nil {
		return Manifest{}, 0, err
	}
	through = min(below, s.expected)
	if s.lostTo > s.trimmed {
		manifest.LostTo = s.lostTo
	}
	manifest.Dates = slices.DeleteFunc(slices.Clone(s.dates), func(d Date) bool { return d.Place >= through })
	var unsynced []string
	volatile := uint64(None)
	for _, seg := range s.segments {
		if !seg.synced {
			unsynced = append(unsynced, seg.Name)
		}
		if seg.Last >= through {
			volatile = min(volatile, max(through, seg.First))
		}
		if seg.First < through { // a restart reads the later transactions from the log, so the file must not yield them too
			listed := seg.Segment
			listed.Last = min(listed.Last, through-1)
			manifest.Segments = append(manifest.Segments, listed)
		}
	}
	if len(unsynced) > 0 {
		if err := s.disk.Sync(unsynced); err != nil {
			return Manifest{}, 0, fmt.Errorf("sync the spool: %w", err)
		}
	}
	for _, seg := range s.segments {
		seg.synced = true
	}
	s.volatile = volatile
	return manifest, through, nil
}

func (s *Spool) remove(file Segment) {
	_ = s.disk.Remove(file.Name) // Sweep takes what stays
}

func (s *Spool) readSegment(seg Segment, from, to uint64, room func(int) []byte) iter.Seq2[Entry, error] {
	to = min(to, seg.Last+1)
	return func(yield func(Entry, error) bool) {
		file, err := s.disk.Open(seg.Name)
		if errors.Is(err, fs.ErrNotExist) {
			err = ErrLost
		}
		if err != nil {
			yield(Entry{}, err)
			return
		}
		defer func() { _ = file.Close() }()
		watched := &watchedFile{file: file}
		for frames := (&frameReader{file: watched, end: seg.Length, room: room}); frames.more(); {
			entry, wanted, err := frames.next(from, to)
			if watched.failure != nil {
				err = fmt.Errorf("read the spool: %w", watched.failure)
			}
			if err != nil {
				yield(Entry{}, err)
				return
			}
			if !wanted {
				continue
			}
			if part, ok := entry.between(from, to); ok && !yield(part, nil) {
				return
			}
		}
	}
}

// watchedFile remembers a failed read. The decoders cannot tell one from a damaged frame, but only damage proves a loss.
type watchedFile struct {
	file    io.ReaderAt
	failure error
}

func (w *watchedFile) ReadAt(into []byte, offset int64) (int, error) {
	n, err := w.file.ReadAt(into, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		w.failure = err
	}
	return n, err
}
