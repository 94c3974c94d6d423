package index

import (
	"bytes"
	"context"
	"slices"

	"github.com/tailwater-cdc/tailwater/internal/base/rows"
)

// Location is where a row lies. The zero value means that the key has no row.
type Location struct {
	File uint64
	Row  uint32
	// Digest stands for the values of a row of a rebuild's base. It is 0 elsewhere.
	Digest uint64
}

// Exists reports whether there is a row.
func (l Location) Exists() bool { return l.File != 0 }

const locationSize = 24

// Changes records where keys went, in order, and sorts them in bounded memory. It is not safe for concurrent use.
type Changes struct {
	scratch string
	limit   int64
	keys    rows.Keys
	places  []Location
	runs    []*run // oldest first
}

// NewChanges returns an empty record that spills to a scratch folder past a number of bytes.
func NewChanges(scratch string, limit int64) *Changes {
	return &Changes{scratch: scratch, limit: limit}
}

// Add records a key's new location.
func (c *Changes) Add(key []byte, at Location) error {
	c.keys.Add(key)
	if len(c.places) == cap(c.places) {
		c.places = slices.Grow(c.places, len(c.places))
	}
	c.places = append(c.places, at)
	if c.keys.Size()+int64(len(c.places))*locationSize < c.limit {
		return nil
	}
	return c.spill()
}

// Empty reports whether nothing has been recorded.
func (c *Changes) Empty() bool { return len(c.places) == 0 && len(c.runs) == 0 }

// Park moves everything to disk.
func (c *Changes) Park() error {
	err := c.spill()
	c.keys, c.places = rows.Keys{}, nil
	return err
}

func (c *Changes) spill() error {
	if len(c.places) == 0 {
		return nil
	}
	spilled, err := writeRun(c.scratch, func(add func([]byte, Location) error) error {
		for _, i := range c.keys.Order() {
			if err := add(c.keys.At(i), c.places[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	c.runs = append(c.runs, spilled)
	c.keys.Reset()
	c.places = c.places[:0]
	return nil
}

// Discard forgets everything.
func (c *Changes) Discard() {
	for _, r := range c.runs {
		r.remove()
	}
	c.keys, c.places, c.runs = rows.Keys{}, nil, nil
}

// Find reports the latest location of each of these ascending keys that has been recorded. It may report a key
// several times, and then the last report holds.
func (c *Changes) Find(keys *rows.Keys, found func(i int32, at Location)) error {
	for _, r := range c.runs {
		if err := r.find(keys, found); err != nil {
			return err
		}
	}
	var n int32
	for _, i := range c.keys.Order() {
		key := c.keys.At(i)
		if n = keys.Search(n, key); int(n) == keys.Len() {
			break
		}
		if bytes.Equal(keys.At(n), key) {
			found(n, c.places[i])
		}
	}
	return nil
}

// cursor walks entries in ascending order of key. The key is valid until the next call.
type cursor interface {
	next() (key []byte, at Location, ok bool, err error)
	close()
}

type memoryCursor struct {
	changes *Changes
	order   []int32
}

func (m *memoryCursor) next() ([]byte, Location, bool, error) {
	if len(m.order) == 0 {
		return nil, Location{}, false, nil
	}
	i := m.order[0]
	m.order = m.order[1:]
	return m.changes.keys.At(i), m.changes.places[i], true, nil
}

func (*memoryCursor) close() {}

// maxFanIn bounds the files and buffers of one merge.
const maxFanIn = 64

// Merge visits each key of the records once, in ascending order, with its last location. It passes the key's earlier
// locations to superseded. Later records win, and all are left as they were.
func Merge(ctx context.Context, records []*Changes, visit func(key []byte, at Location) error, superseded func(Location)) error {
	var cursors []cursor
	for _, c := range records {
		for _, r := range c.runs {
			cursors = append(cursors, &runCursor{run: r})
		}
		if len(c.places) > 0 {
			cursors = append(cursors, &memoryCursor{c, c.keys.Order()})
		}
	}
	for len(cursors) > maxFanIn {
		var merged []cursor
		for group := range slices.Chunk(cursors, maxFanIn) {
			r, err := writeRun(records[0].scratch, func(add func([]byte, Location) error) error {
				return merge(ctx, group, add, superseded)
			})
			if err != nil {
				return err
			}
			defer r.remove()
			merged = append(merged, &runCursor{run: r})
		}
		cursors = merged
	}
	return merge(ctx, cursors, visit, superseded)
}

type front struct {
	key  []byte
	at   Location
	rank int
}

func (f *front) before(other *front) bool {
	order := bytes.Compare(f.key, other.key)
	return order < 0 || order == 0 && f.rank < other.rank
}

func merge(ctx context.Context, cursors []cursor, visit func([]byte, Location) error, superseded func(Location)) error {
	var heap []*front
	for rank, c := range cursors {
		defer c.close()
		key, at, ok, err := c.next()
		if err != nil {
			return err
		}
		if ok {
			heap = append(heap, &front{key, at, rank})
		}
	}
	for i := len(heap) / 2; i >= 0; i-- {
		siftDown(heap, i)
	}
	var key []byte
	for count := 0; len(heap) > 0; count++ {
		if count%(1<<12) == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		key = append(key[:0], heap[0].key...)
		var last Location
		for more := true; more; more = len(heap) > 0 && bytes.Equal(heap[0].key, key) {
			if last.Exists() {
				superseded(last)
			}
			top := heap[0]
			last = top.at
			var ok bool
			var err error
			if top.key, top.at, ok, err = cursors[top.rank].next(); err != nil {
				return err
			}
			if !ok {
				heap[0] = heap[len(heap)-1]
				heap = heap[:len(heap)-1]
			}
			siftDown(heap, 0)
		}
		if err := visit(key, last); err != nil {
			return err
		}
	}
	return nil
}

func siftDown(heap []*front, i int) {
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(heap[i]) {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
}
