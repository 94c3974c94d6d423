package pgtext

import (
	"bytes"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/schema"
)

type token int

const (
	finished token = iota
	malformed
	opening
	closing
	separator
	null
	element
)

// arrayScanner splits an array's text, such as [0:1]={"a b",NULL}, into tokens.
type arrayScanner struct {
	rest      []byte
	delimiter byte
	depth     int
	buffer    *[]byte
}

func (d *Decoder) scan(format *Format, text []byte) arrayScanner {
	if len(text) > 0 && text[0] == '[' {
		text = text[bytes.IndexByte(text, '=')+1:]
	}
	if len(text) == 0 {
		return arrayScanner{depth: 1}
	}
	return arrayScanner{rest: text, delimiter: format.Delimiter, buffer: &d.element}
}

func (s *arrayScanner) next() (token, []byte) {
	if len(s.rest) == 0 && s.depth == 0 {
		return finished, nil
	}
	if len(s.rest) == 0 || s.depth == 0 && s.rest[0] != '{' {
		return malformed, nil
	}
	switch s.rest[0] {
	case '{':
		s.rest, s.depth = s.rest[1:], s.depth+1
		return opening, nil
	case '}':
		s.rest, s.depth = s.rest[1:], s.depth-1
		return closing, nil
	case s.delimiter:
		s.rest = s.rest[1:]
		return separator, nil
	case '"':
		return s.quoted()
	}
	end := 0
	for end < len(s.rest) && s.rest[end] != s.delimiter && s.rest[end] != '}' {
		end++
	}
	text := s.rest[:end]
	s.rest = s.rest[end:]
	if string(text) == "NULL" {
		return null, nil
	}
	return element, text
}

func (s *arrayScanner) quoted() (token, []byte) {
	text := (*s.buffer)[:0]
	for i := 1; i < len(s.rest); i++ {
		if s.rest[i] == '"' {
			s.rest, *s.buffer = s.rest[i+1:], text
			return element, text
		}
		if s.rest[i] == '\\' && i+1 < len(s.rest) {
			i++
		}
		text = append(text, s.rest[i])
	}
	return malformed, nil
}

// AllIn reports whether the value, or each element of an array, is in the set.
func (d *Decoder) AllIn(format *Format, text []byte, set map[string]bool) bool {
	if format.Delimiter == 0 {
		return set[string(text)]
	}
	for s := d.scan(format, text); ; {
		kind, value := s.next()
		if kind == finished || kind == malformed || kind == element && !set[string(value)] {
			return kind == finished
		}
	}
}

func (d *Decoder) list(format *Format, text []byte, into *cdc.ColumnBuilder) bool {
	elements := into.List()
	for s := d.scan(format, text); ; {
		switch kind, value := s.next(); kind {
		case finished, malformed:
			return kind == finished
		case opening:
			if s.depth > 1 {
				into.Substituted()
			}
		case null:
			elements.Null()
		case element:
			if !d.scalar(&format.Type, value, elements) {
				return false
			}
		case closing, separator:
		}
	}
}

// nested writes an array as to_json does.
func (d *Decoder) nested(format *Format, text []byte, into *cdc.ColumnBuilder) bool {
	out := d.value[:0]
	for s := d.scan(format, text); ; {
		switch kind, value := s.next(); kind {
		case finished, malformed:
			into.Bytes(out)
			d.value = out
			return kind == finished
		case opening:
			out = append(out, '[')
		case closing:
			out = append(out, ']')
		case separator:
			out = append(out, ',')
		case null:
			out = append(out, "null"...)
		case element:
			out = appendJSON(out, format.Nested, value)
		}
	}
}

func appendJSON(out []byte, kind schema.Kind, text []byte) []byte {
	switch kind {
	case schema.JSON:
		return append(out, text...)
	case schema.Boolean:
		if string(text) == "t" {
			return append(out, "true"...)
		}
		return append(out, "false"...)
	case schema.Int, schema.Long, schema.Float, schema.Double, schema.Decimal:
		if n := len(text); n > 0 && text[n-1]-'0' <= 9 { // NaN and the infinities are strings
			return append(out, text...)
		}
	case schema.Timestamp, schema.TimestampTZ:
		if day, rest, finite := bytes.Cut(text, []byte(" ")); finite {
			hours, era := bytes.CutSuffix(rest, []byte(" BC"))
			out = append(append(append(append(out, '"'), day...), 'T'), hours...)
			if kind == schema.TimestampTZ {
				out = append(out, ":00"...)
			}
			if era {
				out = append(out, " BC"...)
			}
			return append(out, '"')
		}
	default:
	}
	return appendJSONString(out, text)
}

func appendJSONString(out, text []byte) []byte {
	const hexDigits, shortEscapes = "0123456789abcdef", "btn fr" // for the bytes 8 to 13
	out = append(out, '"')
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c >= ' ':
			out = append(out, c)
		case c >= '\b' && c <= '\r' && c != '\v':
			out = append(out, '\\', shortEscapes[c-'\b'])
		default:
			out = append(out, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return append(out, '"')
}
