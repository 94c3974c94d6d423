package schema

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Kind is a family of values that every destination can hold.
type Kind string

// The kinds. Times and timestamps have microsecond precision.
const (
	Boolean     Kind = "boolean"
	Int         Kind = "int"
	Long        Kind = "long"
	Float       Kind = "float"
	Double      Kind = "double"
	Decimal     Kind = "decimal"
	Date        Kind = "date"
	Time        Kind = "time"
	Timestamp   Kind = "timestamp"
	TimestampTZ Kind = "timestamptz"
	String      Kind = "string"
	JSON        Kind = "json"
	Binary      Kind = "binary"
)

// MaxPrecision is the most digits that a Decimal holds.
const MaxPrecision = 38

// Type is what a column holds, whatever the source calls it.
type Type struct {
	Kind      Kind `json:"kind"`
	Precision int  `json:"precision,omitempty"` // Decimal only
	Scale     int  `json:"scale,omitempty"`     // Decimal only; from 0 to Precision
	List      bool `json:"list,omitempty"`      // a list of nullable values of Kind
}

// Element is the type of one value of a list, or t itself.
func (t Type) Element() Type {
	t.List = false
	return t
}

func (t Type) String() string {
	switch {
	case t.List:
		return "list<" + t.Element().String() + ">"
	case t.Kind == Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	return string(t.Kind)
}

var decimalPattern = regexp.MustCompile(`^(?:decimal|numeric)\s*\(\s*(\d{1,3})\s*(?:,\s*(\d{1,3})\s*)?\)$`)

// ParseType reads a scalar type as the `types` setting spells it, in any letter case.
func ParseType(text string) (Type, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	if m := decimalPattern.FindStringSubmatch(word); m != nil {
		precision, _ := strconv.Atoi(m[1])
		scale, _ := strconv.Atoi(m[2]) // absent means 0
		if precision < 1 || precision > MaxPrecision || scale > precision {
			return Type{}, fmt.Errorf("%q needs a precision from 1 to %d and a scale no larger than it", text, MaxPrecision)
		}
		return Type{Kind: Decimal, Precision: precision, Scale: scale}, nil
	}
	switch kind := Kind(word); kind {
	case Boolean, Int, Long, Float, Double, Date, Time, Timestamp, TimestampTZ, String, JSON, Binary:
		return Type{Kind: kind}, nil
	}
	return Type{}, fmt.Errorf("%q is not a type; use boolean, int, long, float, double, decimal(P,S), date, time, "+
		"timestamp, timestamptz, string, json or binary", text)
}
