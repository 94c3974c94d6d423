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
	// A key's slot is at the place that the lower bits of its hash give, or is the next that was free. It has the
	// key's number plus one in those bits, and the rest of the hash in the others.
	slots []uint32 // a power of two, of which at most half are taken
}

// NewNumbering returns an empty numbering with room for so many keys.
func NewNumbering(room int) *Numbering {
	return &Numbering{seed: maphash.MakeSeed(), slots: freeSlots(4 << bits.Len(uint(room)))}
}

// freeSlots writes its memory once. A fresh page that is read first would fault twice.
func freeSlots(count int) []uint32 {
	slots := make([]uint32, count)
	clear(slots)
	return slots
}

// Of returns the number of each row's key, or -1. It adds the keys of the rows that are wanted, unless that is nil, and
// lists the rows whose keys were new.
func (n *Numbering) Of(key []arrow.Array, length int, wanted func(row int) bool) (numbers, fresh []int32) {
	// A large numbering misses the processor's cache for each key. Touching several slots first lets those misses overlap.
	var hashes [64]uint32
	numbers = make([]int32, length)
	for first := 0; first < len(numbers); first += len(hashes) {
		some := numbers[first:min(first+len(hashes), len(numbers))]
		n.sought.Reset()
		n.sought.AddRows(key, first, first+len(some))
		for i := range some {
			hashes[i] = n.hash(n.sought.At(int32(i)))
		}
		for i := range some {
			some[i] = int32(n.slots[hashes[i]&n.mask()])
		}
		for i := range some {
			var added bool
			if sought := n.sought.At(int32(i)); wanted == nil || !wanted(first+i) {
				some[i] = n.numberIn(*n.probe(sought, hashes[i]))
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
	if *s != 0 {
		return n.numberIn(*s), false
	}
	n.keys.Add(key)
	*s = hash&^n.mask() | uint32(n.keys.Len())
	if 2*n.keys.Len() > len(n.slots) {
		n.grow()
	}
	return int32(n.keys.Len() - 1), true
}

// Key returns the key that has a number.
func (n *Numbering) Key(number int32) []byte { return n.keys.At(number) }

func (n *Numbering) mask() uint32 { return uint32(len(n.slots) - 1) }

// numberIn is -1 for a free slot.
func (n *Numbering) numberIn(slot uint32) int32 { return int32(slot&n.mask()) - 1 }

// probe returns a key's slot, or the free one that it would take.
func (n *Numbering) probe(key []byte, hash uint32) *uint32 {
	for i, mask := hash, n.mask(); ; i++ {
		if s := &n.slots[i&mask]; *s == 0 || *s^hash <= mask && bytes.Equal(n.keys.At(n.numberIn(*s)), key) {
			return s
		}
	}
}

func (n *Numbering) grow() {
	n.slots = freeSlots(4 * len(n.slots))
	mask := n.mask()
	for number := range int32(n.keys.Len()) {
		hash := n.hash(n.keys.At(number))
		i := hash
		for n.slots[i&mask] != 0 {
			i++
		}
		n.slots[i&mask] = hash&^mask | uint32(number+1)
	}
}
