package pgtext

import (
	"bytes"
	"math"
)

const microsPerDay = 24 * 60 * 60 * 1_000_000

func infinite(text []byte) (int64, bool) {
	if string(text) == "-infinity" {
		return math.MinInt64, true
	}
	return math.MaxInt64, string(text) == "infinity"
}

func date(text []byte) (int64, bool) {
	if end, ok := infinite(text); ok {
		return end, true
	}
	days, rest, ok := calendar(text)
	return days, ok && len(rest) == 0
}

func timestamp(text []byte) (int64, bool) {
	if end, ok := infinite(text); ok {
		return end, true
	}
	days, rest, ok := calendar(text)
	if !ok || len(rest) == 0 || rest[0] != ' ' {
		return 0, false
	}
	micros, zone, ok := clock(rest[1:])
	// PostgreSQL counts from 2000, so its last thirty years do not fit a count from 1970.
	days = min(days, math.MaxInt64/microsPerDay-2)
	return days*microsPerDay + micros, ok && (len(zone) == 0 || string(zone) == "+00")
}

// calendar reads the date that starts a text and the era that ends it, and returns what lies between.
func calendar(text []byte) (days int64, rest []byte, ok bool) {
	text, beforeChrist := bytes.CutSuffix(text, []byte(" BC"))
	dash := bytes.IndexByte(text, '-')
	if dash < 4 || dash > 7 || len(text) < dash+6 || text[dash+3] != '-' {
		return 0, nil, false
	}
	year, ok := integer(text[:dash])
	month, day := pair(text[dash+1:]), pair(text[dash+4:])
	if beforeChrist {
		year = 1 - year
	}
	return civilDays(year, month, day), text[dash+6:], ok && month >= 1 && month <= 12 && day >= 1 && day <= 31
}

// civilDays counts in years that start in March, which puts the leap day last.
func civilDays(year, month, day int64) int64 {
	const (
		cycles       = 25 // of 400 years, added so that no year is negative
		daysPerCycle = 146097
		daysTo1970   = 719468
	)
	year += cycles * 400
	if month <= 2 {
		year, month = year-1, month+12
	}
	return year*365 + year/4 - year/100 + year/400 + (153*(month-3)+2)/5 + day - 1 - cycles*daysPerCycle - daysTo1970
}

func clock(text []byte) (micros int64, rest []byte, ok bool) {
	if len(text) < 8 || text[2] != ':' || text[5] != ':' {
		return 0, nil, false
	}
	hour, minute, second := pair(text), pair(text[3:]), pair(text[6:])
	micros, rest = ((hour*60+minute)*60+second)*1_000_000, text[8:]
	if len(rest) > 0 && rest[0] == '.' {
		rest = rest[1:]
		for unit := int64(100_000); unit > 0 && len(rest) > 0 && rest[0]-'0' <= 9; unit /= 10 {
			micros, rest = micros+int64(rest[0]-'0')*unit, rest[1:]
		}
	}
	return micros, rest, hour|minute|second >= 0 && micros <= microsPerDay
}

// pair reads two digits, or returns -1.
func pair(text []byte) int64 {
	tens, ones := text[0]-'0', text[1]-'0'
	if tens > 9 || ones > 9 {
		return -1
	}
	return int64(tens)*10 + int64(ones)
}
