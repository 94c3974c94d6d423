package rows

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sort"
)

// sortBytes is the memory that Order needs for each key.
const sortBytes = 4 + 2*8

// Order lists the keys' indexes in ascending order of key. Equal keys keep their order.
func (k *Keys) Order() []int32 {
	order := make([]int32, k.Len())
	for i := range order {
		order[i] = int32(i)
	}
	if !slices.IsSortedFunc(order, k.compare) {
		k.sort(order, make([]uint64, len(order)), make([]uint64, len(order)))
	}
	return order
}

// Sorted returns the keys in ascending order.
func (k *Keys) Sorted() *Keys {
	sorted := &Keys{make([]byte, 0, len(k.data)), make([]uint32, 0, len(k.ends))}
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
	shared := k.At(order[0])
	for _, i := range order {
		for key := k.At(i); !bytes.HasPrefix(key, shared); {
			shared = shared[:min(len(shared)-1, len(key))]
		}
	}
	for n, i := range order {
		var digits [4]byte
		copy(digits[:], k.At(i)[len(shared):])
		items[n] = uint64(binary.BigEndian.Uint32(digits[:]))<<32 | uint64(i)
	}
	sortByUpperHalf(items, spare)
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

// sortByUpperHalf is a radix sort. After its even number of passes the items are back in their own slice.
func sortByUpperHalf(items, spare []uint64) {
	for shift := 32; shift < 64; shift += 8 {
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
}
