package rows

import (
	"bytes"
	"hash/maphash"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
)

// Numbering numbers distinct keys from 0, in the order in which they are added. Unlike a map of strings, it takes no
// allocation for a key, leaves the garbage collector nothing to trace, and mostly finds a key's slot in one read of memory.
type Numbering struct {
	keys   Keys
	sought Keys
	seed   maphash.Seed
	slots  []slot // a power of two, of which at most half are taken
}

// slot holds a key at the place of its hash, or at the next that was free.
type slot struct {
	hash   uint32
	number int32 // from 1, since 0 is free
}

// NewNumbering returns an empty numbering with room for so many keys.
func NewNumbering(room int) *Numbering {
	return &Numbering{seed: maphash.MakeSeed(), slots: freeSlots(2 << bits.Len(uint(room)))}
}

// freeSlots writes its memory once. A fresh page that is read first would fault twice.
func freeSlots(count int) []slot {
	slots := make([]slot, count)
	clear(slots)
	return slots
}

// Of returns the number of each row's key, or -1. It adds the keys of the rows that are wanted, unless that is nil, and
// lists the rows whose keys were new.
func (n *Numbering) Of(key []arrow.Array, length int, wanted func(row int) bool) (numbers, fresh []int32) {
	// A large numbering misses the processor's cache for each key. Touching several slots first lets those misses overlap.
	var hashes [32]uint32
	numbers = make([]int32, length)
	for first := 0; first < len(numbers); first += len(hashes) {
		some := numbers[first:min(first+len(hashes), len(numbers))]
		n.sought.Reset()
		for i := range some {
			n.sought.AddRow(key, first+i)
			hashes[i] = n.hash(n.sought.At(int32(i)))
		}
		for i := range some {
			some[i] = n.slots[hashes[i]&uint32(len(n.slots)-1)].number
		}
		for i := range some {
			var added bool
			if sought := n.sought.At(int32(i)); wanted == nil || !wanted(first+i) {
				some[i] = n.probe(sought, hashes[i]).number - 1
			} else if some[i], added = n.add(sought, hashes[i]); added {
				fresh = append(fresh, int32(first+i))
			}
		}
	}
	return numbers, fresh
}

// Add returns a key's number, and reports whether the key is new.
func (n *Numbering) Add(key []byte) (number int32, added bool) { return n.add(key, n.hash(key)) }

func (n *Numbering) hash(key []byte) uint32 { return uint32(maphash.Bytes(n.seed, key)) }

func (n *Numbering) add(key []byte, hash uint32) (number int32, added bool) {
	s := n.probe(key, hash)
	if s.number > 0 {
		return s.number - 1, false
	}
	n.keys.Add(key)
	*s = slot{hash, int32(n.keys.Len())}
	if 2*n.keys.Len() > len(n.slots) {
		n.grow()
	}
	return int32(n.keys.Len() - 1), true
}

// Key returns the key that has a number.
func (n *Numbering) Key(number int32) []byte { return n.keys.At(number) }

// probe returns a key's slot, or the free one that it would take.
func (n *Numbering) probe(key []byte, hash uint32) *slot {
	for i, mask := hash, uint32(len(n.slots)-1); ; i++ {
		if s := &n.slots[i&mask]; s.number == 0 || s.hash == hash && bytes.Equal(n.keys.At(s.number-1), key) {
			return s
		}
	}
}

func (n *Numbering) grow() {
	old := n.slots
	n.slots = freeSlots(2 * len(old))
	mask := uint32(len(n.slots) - 1)
	for _, s := range old {
		if s.number == 0 {
			continue
		}
		i := s.hash
		for n.slots[i&mask].number != 0 {
			i++
		}
		n.slots[i&mask] = s
	}
}
