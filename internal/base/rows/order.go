package rows

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"sort"
)

// sortBytes is the memory that Order needs for each key.
const sortBytes = 4 + 2*8

// Order lists the keys' indexes in ascending order of key. Equal keys keep their order.
func (k *Keys) Order() []int32 {
	order := make([]int32, k.Len())
	sorted := true
	for i := range int32(len(order)) {
		order[i], sorted = i, sorted && (i == 0 || bytes.Compare(k.At(i-1), k.At(i)) <= 0)
	}
	if !sorted {
		k.sort(order, make([]uint64, len(order)), make([]uint64, len(order)))
	}
	return order
}

// Sorted returns the keys in ascending order.
func (k *Keys) Sorted() *Keys {
	sorted := &Keys{data: make([]byte, 0, len(k.data))}
	for _, i := range k.Order() {
		sorted.Add(k.At(i))
	}
	return sorted
}

// Search returns the first of ascending keys, from one on, that is not less than a key, or else their number. It looks nearby first.
func (k *Keys) Search(from int32, key []byte) int32 {
	return int32(SearchNear(int(from), k.Len(), func(i int) bool { return bytes.Compare(k.At(int32(i)), key) >= 0 }))
}

// SearchNear is sort.Search from one index up to another, for an answer that is likely to be near the first.
func SearchNear(from, end int, reached func(int) bool) int {
	to := from
	for step := 1; to < end && !reached(to); step *= 2 {
		from, to = to+1, min(to+step, end)
	}
	return from + sort.Search(to-from, func(i int) bool { return reached(from + i) })
}

func (k *Keys) compare(a, b int32) int {
	if order := bytes.Compare(k.At(a), k.At(b)); order != 0 {
		return order
	}
	return cmp.Compare(a, b)
}

// sort orders keys by the first four bytes in which they differ, without comparing them, and then does likewise with
// those that tie. An item is those bytes above the key's index.
func (k *Keys) sort(order []int32, items, spare []uint64) {
	const fewKeys = 64
	if len(order) <= fewKeys {
		slices.SortFunc(order, k.compare)
		return
	}
	first := k.At(order[0])
	shared := len(first)
	for _, i := range order {
		shared = min(shared, sharedBytes(first, k.At(i)))
	}
	for n, i := range order {
		items[n] = prefixAt(k.At(i), shared)>>32<<32 | uint64(i)
	}
	items, spare = sortByUpperHalf(items, spare)
	if items[0]>>32 == items[len(items)-1]>>32 { // the keys are equal, or differ in how many zeros they go on with
		slices.SortFunc(order, k.compare)
		return
	}
	for from, to := 0, 0; from < len(items); from = to {
		for ; to < len(items) && items[to]>>32 == items[from]>>32; to++ {
			order[to] = int32(items[to])
		}
		if to-from > 1 {
			k.sort(order[from:to], items[from:to], spare[from:to])
		}
	}
}

// prefixAt is the eight bytes of a key from an offset on, as a number. Zeros stand for those that it lacks.
func prefixAt(key []byte, offset int) (prefix uint64) {
	if len(key) >= 8 {
		start := min(offset, len(key)-8)
		return binary.BigEndian.Uint64(key[start:]) << (8 * uint(offset-start))
	}
	for i := offset; i < len(key); i++ {
		prefix |= uint64(key[i]) << (56 - 8*(i-offset))
	}
	return prefix
}

// sharedBytes counts the bytes with which two keys both begin.
func sharedBytes(a, b []byte) int {
	most := min(len(a), len(b))
	for offset := 0; offset < most; offset += 8 {
		if difference := prefixAt(a, offset) ^ prefixAt(b, offset); difference != 0 {
			return min(most, offset+bits.LeadingZeros64(difference)/8)
		}
	}
	return most
}

// sortByUpperHalf is a radix sort, which moves the items to and fro between the two slices.
func sortByUpperHalf(items, spare []uint64) (sorted, other []uint64) {
	var varying uint64
	for _, item := range items {
		varying |= item ^ items[0]
	}
	for shift := 32; shift < 64; shift += 8 {
		if byte(varying>>shift) == 0 {
			continue
		}
		var next [256]int
		for _, item := range items {
			next[byte(item>>shift)]++
		}
		start := 0
		for digit, count := range next {
			next[digit], start = start, start+count
		}
		for _, item := range items {
			digit := byte(item >> shift)
			spare[next[digit]] = item
			next[digit]++
		}
		items, spare = spare, items
	}
	return items, spare
}
