package binlog

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/bits"
	"net/netip"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/cell"
	"github.com/tailwater-cdc/tailwater/schema"
)

// Output ties a column of the log to a column of a shape.
type Output struct {
	Column  int    // in the table map
	Ordinal int    // in the builder
	Printed string // "uuid", "inet4" or "inet6" for what the log calls BINARY
}

// AddBefore adds columns of the row as it was.
func (r *Rows) AddBefore(to *cdc.Builder, outputs []Output) error {
	return r.add(to, outputs, r.Before, false)
}

// AddAfter adds columns of the row as it became.
func (r *Rows) AddAfter(to *cdc.Builder, outputs []Output) error {
	return r.add(to, outputs, r.After, r.partial)
}

func (r *Rows) add(to *cdc.Builder, outputs []Output, image Image, patched bool) error {
	for i := range outputs {
		output := &outputs[i]
		column, value, ok := to.Column(output.Ordinal), image[output.Column], true
		switch f := &r.table.fields[output.Column]; {
		case column == nil:
		case value == nil:
			column.Null()
		case patched && r.patches[output.Column]:
			if r.scratch, ok = appendPatchedJSON(r.scratch[:0], r.Before[output.Column], value); ok {
				column.Bytes(r.scratch)
			}
		case f.prefix > 0:
			ok = r.addVariable(column, f, value, output.Printed)
		default:
			ok = r.addFixed(column, f, value)
		}
		if !ok {
			return fmt.Errorf("%w: column %s holds a malformed value", ErrUnreadable, r.table.Columns[output.Column].Name)
		}
	}
	return nil
}

func (r *Rows) addFixed(to *cdc.ColumnBuilder, f *field, value []byte) bool {
	switch f.storage {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_LONGLONG:
		if f.unsigned {
			cell.Unsigned(to, f.kind, littleEndian(value))
		} else {
			to.Int(signExtend(littleEndian(value), len(value)))
		}
	case mysql.MYSQL_TYPE_FLOAT:
		to.Float(float64(math.Float32frombits(binary.LittleEndian.Uint32(value))))
	case mysql.MYSQL_TYPE_DOUBLE:
		to.Float(math.Float64frombits(binary.LittleEndian.Uint64(value)))
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		if f.kind == schema.Decimal {
			to.Decimal(decimalNumber(value, f.length, f.scale))
			break
		}
		r.scratch = appendDecimal(r.scratch[:0], value, f.length, f.scale)
		to.Bytes(r.scratch)
	case mysql.MYSQL_TYPE_BIT:
		cell.Unsigned(to, f.kind, bigEndian(value))
	case mysql.MYSQL_TYPE_YEAR:
		to.Int(int64(value[0]) + 1900*int64(min(value[0], 1)))
	case mysql.MYSQL_TYPE_ENUM:
		index := littleEndian(value)
		if index > uint64(len(f.labels)) {
			return false
		}
		if index == 0 { // what a session without strict mode stores for a wrong label
			to.Bytes(nil)
		} else {
			to.Bytes(f.labels[index-1])
		}
	case mysql.MYSQL_TYPE_SET:
		return r.addSet(to, f.labels, littleEndian(value))
	default:
		r.addTemporal(to, f, value)
	}
	return true
}

func (r *Rows) addSet(to *cdc.ColumnBuilder, labels [][]byte, members uint64) bool {
	if bits.Len64(members) > len(labels) {
		return false
	}
	r.scratch = r.scratch[:0]
	for ; members != 0; members &= members - 1 {
		if len(r.scratch) > 0 {
			r.scratch = append(r.scratch, ',')
		}
		r.scratch = append(r.scratch, labels[bits.TrailingZeros64(members)]...)
	}
	to.Bytes(r.scratch)
	return true
}

func (r *Rows) addVariable(to *cdc.ColumnBuilder, f *field, value []byte, printed string) bool {
	if f.compressed {
		var err error
		if value, err = r.values.column(value); err != nil {
			return false
		}
	}
	const sridSize = 4
	switch {
	case f.storage == mysql.MYSQL_TYPE_JSON:
		var ok bool
		if r.scratch, ok = appendJSON(r.scratch[:0], value); !ok {
			return false
		}
		value = r.scratch
	case f.storage == mysql.MYSQL_TYPE_GEOMETRY:
		value = value[min(sridSize, len(value)):]
	case printed != "":
		var whole [16]byte
		copy(whole[:], value)
		r.scratch = appendPrinted(r.scratch[:0], printed, whole)
		value = r.scratch
	case f.convert != nil:
		r.scratch = f.convert.Append(r.scratch[:0], value)
		value = r.scratch
	case len(value) < f.padded:
		r.scratch = append(append(r.scratch[:0], value...), make([]byte, f.padded-len(value))...)
		value = r.scratch
	}
	to.Bytes(value)
	return true
}

func appendPrinted(out []byte, base string, value [16]byte) []byte {
	switch base {
	case "inet4":
		return netip.AddrFrom4([4]byte(value[:4])).AppendTo(out)
	case "inet6":
		return appendINET6(out, value)
	}
	for _, part := range [...][2]int{{0, 4}, {4, 6}, {6, 8}, {8, 10}} {
		out = append(hex.AppendEncode(out, value[part[0]:part[1]]), '-')
	}
	return hex.AppendEncode(out, value[10:])
}

// appendINET6 prints as MariaDB does, which shortens even a single zero group, and knows IPv4-compatible addresses.
func appendINET6(out []byte, address [16]byte) []byte {
	group := func(i int) uint64 { return bigEndian(address[2*i : 2*i+2]) }
	gap, gapSize := -1, 0
	for i, run := 0, 0; i < 8; i++ {
		if run++; group(i) != 0 {
			run = 0
		} else if run > gapSize {
			gap, gapSize = i-run+1, run
		}
	}
	for i := 0; i < 8; i++ {
		switch {
		case i == gap:
			if i == 0 {
				out = append(out, ':')
			}
			out, i = append(out, ':'), i+gapSize-1
		case i == 6 && gap == 0 && (gapSize == 6 || gapSize == 5 && group(5) == 0xffff):
			return netip.AddrFrom4([4]byte(address[12:])).AppendTo(out)
		default:
			if out = strconv.AppendUint(out, group(i), 16); i < 7 {
				out = append(out, ':')
			}
		}
	}
	return out
}

// IsCurrent reports whether the row end of a system-versioned row marks it as the present one.
func IsCurrent(rowEnd []byte) bool {
	if len(rowEnd) == 8 { // a transaction id
		return littleEndian(rowEnd) == math.MaxUint64
	}
	return len(rowEnd) == 7 && bigEndian(rowEnd[:4])&math.MaxInt32 == math.MaxInt32
}
