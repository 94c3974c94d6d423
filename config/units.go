package config

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var errTooLarge = errors.New("is too large")

var (
	countPattern    = regexp.MustCompile(`^\+?(\d+(_\d+)*|[1-9]\d{0,2}(,\d{3})+)$`)
	sizePattern     = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*(?:([kmgtp])i?b?|b|bytes?)$`)
	rowsPattern     = regexp.MustCompile(`^(.*?)\s*rows?$`)
	durationPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*([a-z]+)\s*`)
)

func parseCount(word string) (int64, error) {
	if !countPattern.MatchString(word) {
		return 0, errors.New("is not a whole number of zero or more")
	}
	count, err := strconv.ParseInt(strings.NewReplacer("_", "", ",", "").Replace(word), 10, 64)
	if err != nil {
		return 0, errTooLarge
	}
	return count, nil
}

// isZero reports whether a word needs no unit.
func isZero(word string) bool { return word == "0" || word == "off" }

// Bytes is a size. As in PostgreSQL and MySQL, 1KB is 1024 bytes.
type Bytes int64

// UnmarshalText reads a size such as "512MB", "1.5 GiB" or "2Gi".
func (b *Bytes) UnmarshalText(text []byte) error {
	word := strings.ToLower(string(text))
	if isZero(word) {
		*b = 0
		return nil
	}
	m := sizePattern.FindStringSubmatch(word)
	if m == nil {
		return errors.New("is not a size; give a number and a unit, such as 512MB or 10GB")
	}
	size, _ := strconv.ParseFloat(m[1], 64) // too many digits give infinity
	if m[2] != "" {
		size = math.Ldexp(size, 10*(1+strings.Index("kmgtp", m[2])))
	}
	if size >= math.MaxInt64 {
		return errTooLarge
	}
	*b = Bytes(size)
	return nil
}

// String uses the largest unit that keeps the size exact.
func (b Bytes) String() string {
	units := []string{"B", "KB", "MB", "GB", "TB", "PB"}
	for b != 0 && b%1024 == 0 && len(units) > 1 {
		b, units = b/1024, units[1:]
	}
	return strconv.FormatInt(int64(b), 10) + units[0]
}

// Threshold is a table size in rows or in bytes. The zero value is off.
type Threshold struct {
	Rows  int64
	Bytes int64
}

// UnmarshalText reads "50GB", "1000000 rows" or "off".
func (t *Threshold) UnmarshalText(text []byte) error {
	word := strings.ToLower(string(text))
	if m := rowsPattern.FindStringSubmatch(word); m != nil {
		if rows, err := parseCount(m[1]); err == nil {
			*t = Threshold{Rows: rows}
			return nil
		}
	}
	var size Bytes
	// "5M" may as well mean five million rows.
	if size.UnmarshalText(text) != nil || strings.ContainsAny(word[len(word)-1:], "kmgtp") {
		return errors.New(`does not say clearly whether it is a size or a row count; write, for example, "50GB" or "1000000 rows"`)
	}
	*t = Threshold{Bytes: int64(size)}
	return nil
}

func (t Threshold) String() string {
	switch {
	case t.Rows > 0:
		return strconv.FormatInt(t.Rows, 10) + " rows"
	case t.Bytes > 0:
		return Bytes(t.Bytes).String()
	}
	return "off"
}

const (
	day = 24 * time.Hour
	// maxDuration leaves room to add and double durations without overflow.
	maxDuration = 3650 * day
)

func parseDuration(text string) (time.Duration, error) {
	rest := strings.ToLower(text)
	if isZero(rest) {
		return 0, nil
	}
	var total float64
	for first := true; first || rest != ""; first = false {
		m := durationPattern.FindStringSubmatch(rest)
		if m == nil || durationUnit(m[2]) == 0 {
			return 0, errors.New("is not a duration; give a number and a unit (ms, s, m, h, d), such as 10s, 1h30m or 7d")
		}
		number, _ := strconv.ParseFloat(m[1], 64) // too many digits give infinity
		total += number * float64(durationUnit(m[2]))
		rest = rest[len(m[0]):]
	}
	if total > float64(maxDuration) {
		return 0, errors.New("is too long; the most is 3650d")
	}
	return time.Duration(math.Round(total)), nil
}

func durationUnit(name string) time.Duration {
	switch name {
	case "ms", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return day
	case "w", "week", "weeks":
		return 7 * day
	}
	return 0
}

func formatDuration(d time.Duration) string {
	if d > 0 && d%day == 0 {
		return strconv.FormatInt(int64(d/day), 10) + "d"
	}
	text := d.String()
	if d >= time.Minute && d%time.Minute == 0 {
		text = strings.TrimSuffix(text, "0s")
	}
	if d >= time.Hour && d%time.Hour == 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
