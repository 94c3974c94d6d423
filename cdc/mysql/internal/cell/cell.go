// Package cell turns numbers and calendar fields into column values, in one way for the copy and the log.
package cell

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/schema"
)

// Unsigned adds an unsigned integer or a BIT value to a column of the given kind.
func Unsigned(to *cdc.ColumnBuilder, kind schema.Kind, value uint64) {
	switch kind {
	case schema.Decimal:
		to.Decimal(decimal128.FromU64(value))
	case schema.Boolean:
		to.Bool(value != 0)
	default:
		to.Int(int64(value))
	}
}

// Digits gathers a decimal of up to 38 digits.
type Digits struct{ high, low uint64 }

// Push appends digits: it multiplies by a power of ten and adds the value.
func (d *Digits) Push(power, value uint64) {
	carry, low := bits.Mul64(d.low, power)
	low, overflow := bits.Add64(low, value, 0)
	d.high, d.low = d.high*power+carry+overflow, low
}

// Number is the digits with a sign.
func (d *Digits) Number(negative bool) decimal128.Num {
	number := decimal128.New(int64(d.high), d.low)
	if negative {
		return number.Negate()
	}
	return number
}

// Moment is a date and time as the server stores it, which need not exist.
type Moment struct{ Year, Month, Day, Hour, Minute, Second, Micros int }

// AddDate adds the moment to a DATE column.
func (m Moment) AddDate(to *cdc.ColumnBuilder) {
	if days, exists := m.days(); exists {
		to.Date(days)
		return
	}
	var text [32]byte
	to.Invalid(m.AppendDate(text[:0]))
}

// AddTimestamp adds the moment to a DATETIME or TIMESTAMP column with that many fractional digits.
func (m Moment) AddTimestamp(to *cdc.ColumnBuilder, digits int) {
	if days, exists := m.days(); exists {
		to.Timestamp((days*86400+int64(m.Hour*3600+m.Minute*60+m.Second))*1e6 + int64(m.Micros))
		return
	}
	var text [32]byte
	to.Invalid(m.AppendTime(append(m.AppendDate(text[:0]), ' '), digits))
}

var monthDays = [...]int{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// days counts from 1970, in 400-year eras whose years begin in March.
func (m Moment) days() (int64, bool) {
	if m.Month < 1 || m.Month > 12 || m.Day < 1 {
		return 0, false
	}
	leap := m.Year%4 == 0 && (m.Year%100 != 0 || m.Year%400 == 0)
	if m.Day > monthDays[m.Month] && (m.Month != 2 || m.Day != 29 || !leap) {
		return 0, false
	}
	year, month := m.Year+400, m.Month-3
	if month < 0 {
		year, month = year-1, month+12
	}
	const toEpoch = 719468 + 146097
	return int64(year*365 + year/4 - year/100 + year/400 + (153*month+2)/5 + m.Day - 1 - toEpoch), true
}

// AppendDate prints the date as the server does.
func (m Moment) AppendDate(out []byte) []byte {
	out = append(AppendPadded(out, m.Year, 4), '-')
	out = append(AppendPadded(out, m.Month, 2), '-')
	return AppendPadded(out, m.Day, 2)
}

// AppendTime prints the time as the server does, with up to six fractional digits.
func (m Moment) AppendTime(out []byte, digits int) []byte {
	out = append(AppendPadded(out, m.Hour, 2), ':')
	out = append(AppendPadded(out, m.Minute, 2), ':')
	out = AppendPadded(out, m.Second, 2)
	if digits == 0 {
		return out
	}
	out = AppendPadded(append(out, '.'), m.Micros, 6)
	return out[:len(out)-6+digits]
}

// AppendPadded prints a number that is not negative, with zeros in front up to a width of at most 20.
func AppendPadded(out []byte, value, width int) []byte {
	var digits [20]byte
	i := len(digits)
	for value > 0 || len(digits)-i < width {
		i--
		digits[i], value = '0'+byte(value%10), value/10
	}
	return append(out, digits[i:]...)
}
