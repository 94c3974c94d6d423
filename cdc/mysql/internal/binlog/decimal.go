package binlog

import (
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/cell"
)

// A decimal is stored in groups of nine digits, with a shorter group at either end.
const (
	groupDigits = 9
	maxDigits   = 81
)

var (
	groupBytes  = [...]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}
	powersOfTen = [...]uint64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}
)

// decimalSize is the bytes of a decimal, or 0 if there is no such type.
func decimalSize(precision, scale int) int {
	if scale > precision || precision > maxDigits {
		return 0
	}
	size := func(digits int) int { return digits/groupDigits*4 + groupBytes[digits%groupDigits] }
	return size(precision-scale) + size(scale)
}

type decimalGroups struct {
	data            []byte
	whole, fraction int // digits to come
	negative, first bool
}

func readDecimal(data []byte, precision, scale int) decimalGroups {
	return decimalGroups{data: data, whole: precision - scale, fraction: scale, negative: data[0]&0x80 == 0, first: true}
}

func (g *decimalGroups) next() (value uint64, digits int) {
	if g.whole > 0 {
		digits = (g.whole-1)%groupDigits + 1
		g.whole -= digits
	} else {
		digits = min(g.fraction, groupDigits)
		g.fraction -= digits
	}
	size := groupBytes[digits]
	value, g.data = bigEndian(g.data[:size]), g.data[size:]
	if g.first {
		value, g.first = value^1<<(8*size-1), false
	}
	if g.negative {
		value ^= 1<<(8*size) - 1
	}
	return value, digits
}

func decimalNumber(data []byte, precision, scale int) decimal128.Num {
	var number cell.Digits
	groups := readDecimal(data, precision, scale)
	for len(groups.data) > 0 {
		value, digits := groups.next()
		number.Push(powersOfTen[digits], value)
	}
	return number.Number(groups.negative)
}

func appendDecimal(out, data []byte, precision, scale int) []byte {
	groups := readDecimal(data, precision, scale)
	if groups.negative {
		out = append(out, '-')
	}
	start := len(out)
	for groups.whole > 0 {
		value, digits := groups.next()
		if len(out) == start {
			digits = 0
		}
		out = cell.AppendPadded(out, int(value), digits)
	}
	if len(out) == start {
		out = append(out, '0')
	}
	if scale > 0 {
		out = append(out, '.')
	}
	for groups.fraction > 0 {
		value, digits := groups.next()
		out = cell.AppendPadded(out, int(value), digits)
	}
	return out
}
