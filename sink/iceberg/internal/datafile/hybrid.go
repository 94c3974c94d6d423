package datafile

import "encoding/binary"

// Parquet stores levels and a dictionary's indexes in its RLE encoding, as runs of one value and as packed groups.
const packedGroup = 8

// appendHybrid encodes values that have so many bits each.
func appendHybrid(to []byte, values []uint32, width int) []byte {
	packed := 0 // values that wait to be packed; only the last group may be short
	for packed < len(values) {
		rest, run := values[packed:], 1
		for run < len(rest) && rest[run] == rest[0] {
			run++
		}
		if run < packedGroup {
			packed = min(packed+packedGroup, len(values))
			continue
		}
		to = appendRun(appendPacked(to, values[:packed], width), rest[0], run, width)
		values, packed = rest[run:], 0
	}
	return appendPacked(to, values, width)
}

func appendRun(to []byte, value uint32, count, width int) []byte {
	to = binary.AppendUvarint(to, uint64(count)<<1)
	return binary.LittleEndian.AppendUint32(to, value)[:len(to)+(width+7)/8]
}

func appendPacked(to []byte, values []uint32, width int) []byte {
	if len(values) == 0 {
		return to
	}
	groups := (len(values) + packedGroup - 1) / packedGroup
	to = binary.AppendUvarint(to, uint64(groups)<<1|1)
	end := len(to) + groups*width
	var word uint64
	bits := 0
	for _, value := range values {
		for word, bits = word|uint64(value)<<bits, bits+width; bits >= 8; word, bits = word>>8, bits-8 {
			to = append(to, byte(word))
		}
	}
	for ; len(to) < end; word = 0 {
		to = append(to, byte(word))
	}
	return to
}
