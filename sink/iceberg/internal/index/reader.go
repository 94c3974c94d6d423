package index

import (
	"bytes"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"golang.org/x/sync/errgroup"

	"github.com/tailwater-cdc/tailwater/internal/base/rows"
)

// ErrDamaged means that a space could not be read, and must be forgotten.
var ErrDamaged = errors.New("the key index is damaged and will be rebuilt")

// Reader looks keys up in ascending order, in a space as it was when the reader was opened.
type Reader struct {
	space   Space
	it      *pebble.Iterator
	layers  stack
	cursors []layerCursor
}

// Read opens a reader of a space.
func (x *Index) Read(space Space) (*Reader, error) {
	db, err := x.open()
	if err != nil {
		return nil, err
	}
	r := &Reader{space: space}
	if r.it, err = db.NewIter(space.bounds()); err != nil {
		return nil, err
	}
	if r.layers, err = space.stackIn(r.it); err != nil {
		r.Close()
		return nil, err
	}
	for _, l := range r.layers {
		r.cursors = append(r.cursors, layerCursor{reader: r, id: l.ID})
	}
	return r, nil
}

// Find returns a key's location. The key must be greater than the last one.
func (r *Reader) Find(key []byte) (Location, error) {
	for i := len(r.cursors) - 1; i >= 0; i-- {
		c := &r.cursors[i]
		found, err := c.seek(key)
		if err != nil {
			return Location{}, err
		}
		if found {
			return c.location(), nil
		}
	}
	return Location{}, nil
}

// FindAll returns the locations of ascending keys. Several readers share many keys between them.
func (x *Index) FindAll(space Space, keys *rows.Keys) ([]Location, error) {
	const readers, leastShare = 4, 4096
	places, share := make([]Location, keys.Len()), max(leastShare, keys.Len()/readers+1)
	var group errgroup.Group
	for from := 0; from < len(places); from += share {
		group.Go(func() error {
			r, err := x.Read(space)
			if err != nil {
				return err
			}
			defer r.Close()
			for i := from; i < min(from+share, len(places)) && err == nil; i++ {
				places[i], err = r.Find(keys.At(int32(i)))
			}
			return err
		})
	}
	return places, group.Wait()
}

// Close releases the reader.
func (r *Reader) Close() {
	for i := range r.cursors {
		r.cursors[i].close()
	}
	_ = r.it.Close()
}

// layerCursor is at one entry of a layer, once it has sought one.
type layerCursor struct {
	reader *Reader
	id     layerID
	it     *pebble.Iterator
	probe  []byte
	ended  bool

	page    page
	lastKey []byte // of the page
	entry   int
	key     []byte // of the entry
	yielded bool
}

// seek goes on to the first entry whose key is not less, and reports whether it has that key.
func (c *layerCursor) seek(key []byte) (found bool, err error) {
	if c.ended {
		return false, nil
	}
	order := -1
	if c.it != nil {
		order = bytes.Compare(c.key, key)
	}
	if order < 0 && (c.it == nil || bytes.Compare(c.lastKey, key) < 0) {
		if err := c.seekPage(key); err != nil || c.ended {
			return false, err
		}
		order = bytes.Compare(c.key, key)
	}
	if order >= 0 {
		return order == 0, nil
	}
	c.moveTo(c.page.search(c.entry+1, key[len(c.page.prefix):])) // the key lies between two that have the prefix
	return bytes.Equal(c.key, key), nil
}

func (c *layerCursor) moveTo(entry int) {
	suffix, _ := c.page.cut(entry)
	c.entry, c.key = entry, append(c.key[:len(c.page.prefix)], suffix...)
}

func (c *layerCursor) location() Location {
	_, stored := c.page.cut(c.entry)
	return c.page.location(stored)
}

func (c *layerCursor) seekPage(key []byte) (err error) {
	if c.it == nil {
		bounds := c.reader.space.layerBounds(c.id)
		if c.it, err = c.reader.it.Clone(pebble.CloneOptions{IterOptions: bounds}); err != nil {
			return err
		}
		c.probe = slices.Clone(bounds.LowerBound)
	}
	c.probe = append(c.probe[:layerPrefixSize], key...)
	return c.load(c.it.SeekGE(c.probe))
}

func (c *layerCursor) load(valid bool) error {
	if c.ended = true; !valid {
		return damaged(c.it.Error())
	}
	stored, err := c.it.ValueAndErr()
	if err == nil {
		c.page, c.lastKey, c.ended = parsePage(stored), c.it.Key()[layerPrefixSize:], false
		c.key = append(c.key[:0], c.page.prefix...)
		c.moveTo(0)
	}
	return damaged(err)
}

// next yields the entries from the one that was sought.
func (c *layerCursor) next() (key []byte, at Location, ok bool, err error) {
	switch {
	case c.ended || !c.yielded:
	case c.entry+1 < c.page.len():
		c.moveTo(c.entry + 1)
	default:
		err = c.load(c.it.Next())
	}
	if c.yielded = true; c.ended {
		return nil, at, false, err
	}
	return c.key, c.location(), true, nil
}

func (c *layerCursor) close() {
	if c.it != nil {
		_ = c.it.Close()
	}
	c.it, c.ended = nil, true
}
