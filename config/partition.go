package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Partition is one field of a table's partitioning.
type Partition struct {
	Transform string // identity, year, month, day, hour, bucket or truncate
	Width     int    // for bucket and truncate
	Column    string
}

var (
	transformCall = regexp.MustCompile(`(?s)^(\w+)\s*\(\s*(.*?\S)\s*\)$`)
	widthAndName  = regexp.MustCompile(`(?s)^(\d{1,9})\s*,\s*(.+)$`)

	errBadPartition = errors.New(`is not a partition; use a column's name, or year(c), month(c), day(c), hour(c), ` +
		`"bucket(16, c)" or "truncate(4, c)", in quotes if it has a comma`)
)

// UnmarshalText reads "c", "month(c)" or "bucket(16, c)".
func (p *Partition) UnmarshalText(text []byte) error {
	call := transformCall.FindStringSubmatch(string(text))
	if call == nil {
		if len(text) == 0 || strings.ContainsAny(string(text), "()") {
			return errBadPartition
		}
		*p = Partition{Transform: "identity", Column: string(text)}
		return nil
	}
	switch transform := strings.ToLower(call[1]); transform {
	case "identity", "year", "month", "day", "hour":
		*p = Partition{Transform: transform, Column: call[2]}
		return nil
	case "years", "months", "days", "hours": // as Spark spells them
		*p = Partition{Transform: strings.TrimSuffix(transform, "s"), Column: call[2]}
		return nil
	case "bucket", "truncate":
		if m := widthAndName.FindStringSubmatch(call[2]); m != nil {
			if width, _ := strconv.Atoi(m[1]); width > 0 {
				*p = Partition{Transform: transform, Width: width, Column: m[2]}
				return nil
			}
		}
	}
	return errBadPartition
}

func (p Partition) String() string {
	if p.Width > 0 {
		return fmt.Sprintf("%s(%d, %s)", p.Transform, p.Width, p.Column)
	}
	return p.Transform + "(" + p.Column + ")"
}
