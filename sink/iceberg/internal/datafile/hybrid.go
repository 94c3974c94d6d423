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

// decodeHybrid appends the first values of an encoding.
func decodeHybrid(values []uint32, stored []byte, count, width int) ([]uint32, error) {
	for len(values) < count {
		header, n := binary.Uvarint(stored)
		if n <= 0 || width > 32 {
			return nil, errShortPage
		}
		stored = stored[n:]
		length, size := int(min(header>>1, uint64(count))), (width+7)/8
		if header&1 == 1 {
			length = min(length*packedGroup, count-len(values)) // some writers do not fill their last group
			size = (length*width + 7) / 8
		}
		if size > len(stored) {
			return nil, errShortPage
		}
		if length = min(length, count-len(values)); header&1 == 1 {
			values = appendUnpacked(values, stored, length, width)
		} else {
			var value [4]byte
			copy(value[:], stored[:size])
			for range length {
				values = append(values, binary.LittleEndian.Uint32(value[:]))
			}
		}
		stored = stored[size:]
	}
	return values, nil
}

func appendUnpacked(values []uint32, packed []byte, count, width int) []uint32 {
	var word uint64
	bits := 0
	for range count {
		for ; bits < width; packed, bits = packed[1:], bits+8 {
			word |= uint64(packed[0]) << bits
		}
		values, word, bits = append(values, uint32(word&(1<<width-1))), word>>width, bits-width
	}
	return values
}
