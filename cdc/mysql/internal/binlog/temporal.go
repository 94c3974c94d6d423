package binlog

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/mysql/internal/cell"
)

// microsPerUnit scales a fraction of a second, by how many bytes it takes.
var microsPerUnit = [...]int64{0, 10000, 100, 1}

func micros(fraction []byte) int64 { return int64(bigEndian(fraction)) * microsPerUnit[len(fraction)] }

func (r *Rows) addTemporal(to *cdc.ColumnBuilder, f *field, value []byte) {
	switch f.storage {
	case mysql.MYSQL_TYPE_DATE:
		packed := int(littleEndian(value))
		cell.Moment{Year: packed >> 9, Month: packed >> 5 & 15, Day: packed & 31}.AddDate(to)
	case mysql.MYSQL_TYPE_DATETIME2:
		unpackDateTime(int64(bigEndian(value[:5])&(1<<39-1))<<24|micros(value[5:])).AddTimestamp(to, f.length)
	case mysql.MYSQL_TYPE_TIMESTAMP2:
		addInstant(to, int64(bigEndian(value[:4]))*1e6+micros(value[4:]), f.length)
	case mysql.MYSQL_TYPE_TIME2: // one number with an offset, fraction included
		fraction := len(value) - 3
		signed := int64(bigEndian(value)) - 1<<(8*len(value)-1)
		size := max(signed, -signed)
		packed := size>>(8*fraction)<<24 | size&(1<<(8*fraction)-1)*microsPerUnit[fraction]
		r.scratch = appendTime(r.scratch[:0], signed < 0, packed, f.length)
		to.Bytes(r.scratch)
	case mysql.MYSQL_TYPE_TIMESTAMP: // this and the rest are the formats from before MySQL 5.6
		addInstant(to, int64(littleEndian(value))*1e6, 0)
	case mysql.MYSQL_TYPE_DATETIME:
		n := int(littleEndian(value) % 1e14)
		cell.Moment{
			Year: n / 1e10, Month: n / 1e8 % 100, Day: n / 1e6 % 100, Hour: n / 1e4 % 100, Minute: n / 100 % 100, Second: n % 100,
		}.AddTimestamp(to, 0)
	case mysql.MYSQL_TYPE_TIME:
		signed := signExtend(littleEndian(value), 3)
		n := max(signed, -signed)
		r.scratch = appendTime(r.scratch[:0], signed < 0, (n/1e4<<12|n/100%100<<6|n%100)<<24, 0)
		to.Bytes(r.scratch)
	}
}

func addInstant(to *cdc.ColumnBuilder, micros int64, digits int) {
	if micros == 0 {
		cell.Moment{}.AddTimestamp(to, digits)
	} else {
		to.Timestamp(micros)
	}
}

// unpackDateTime reads the server's packed form: bit fields above 24 bits of microseconds.
func unpackDateTime(packed int64) cell.Moment {
	fields := int(packed >> 24)
	months := fields >> 22
	return cell.Moment{
		Year: months / 13, Month: months % 13, Day: fields >> 17 & 31,
		Hour: fields >> 12 & 31, Minute: fields >> 6 & 63, Second: fields & 63, Micros: int(packed & (1<<24 - 1)),
	}
}

func appendTime(out []byte, negative bool, packed int64, digits int) []byte {
	if negative {
		out = append(out, '-')
	}
	moment := unpackDateTime(packed)
	moment.Hour = int(packed >> 36 & 1023)
	return moment.AppendTime(out, digits)
}
