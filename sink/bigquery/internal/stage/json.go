package stage

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

const maxJSONDepth = 500

// appendJSON spells a document so that PARSE_JSON takes it, and reports whether BigQuery will keep all of it.
// Text that is not JSON, or is nested too deeply, becomes a JSON string.
func appendJSON(out, document []byte) (_ []byte, exact bool) {
	if !json.Valid(document) {
		return appendQuoted(out, document), false
	}
	start, exact := len(out), true
	type member struct {
		object int
		name   string
	}
	var open []int // where each enclosing object or array begins
	seen := map[member]bool{}
	for i := 0; i < len(document); {
		end := i + 1
		switch b := document[i]; {
		case b == '{' || b == '[':
			if open = append(open, i); len(open) > maxJSONDepth {
				return appendQuoted(out[:start], document), false
			}
			out = append(out, b)
		case b == '}' || b == ']':
			open = open[:len(open)-1]
			out = append(out, b)
		case b == '"':
			var length int
			var whole bool
			out, length, whole = appendJSONString(out, document[i:])
			end, exact = i+length, exact && whole
			if rest := bytes.TrimLeft(document[end:], " \t\r\n"); len(rest) > 0 && rest[0] == ':' {
				key := member{open[len(open)-1], memberName(document[i:end])}
				exact = exact && !seen[key] // BigQuery keeps only the first of two members with one name
				seen[key] = true
			}
		case b == '-' || b >= '0' && b <= '9':
			for end < len(document) && bytes.IndexByte([]byte("0123456789+-.eE"), document[end]) >= 0 {
				end++
			}
			var whole bool
			out, whole = appendJSONNumber(out, document[i:end])
			exact = exact && whole
		default:
			out = append(out, b)
		}
		i = end
	}
	return out, exact
}

func memberName(quoted []byte) string {
	var name string
	if bytes.IndexByte(quoted, '\\') < 0 || json.Unmarshal(quoted, &name) != nil {
		return string(quoted[1 : len(quoted)-1])
	}
	return name
}

// appendJSONString copies the valid string that text starts with, replacing the halves of surrogate pairs that stand alone.
func appendJSONString(out, text []byte) (_ []byte, length int, exact bool) {
	const escapeLength = len(`\u0000`)
	escaped := func(at int) rune {
		if !bytes.HasPrefix(text[at:], []byte(`\u`)) {
			return 0
		}
		code, _ := strconv.ParseUint(string(text[at+2:at+escapeLength]), 16, 16) // the text is valid
		return rune(code)
	}
	exact = true
	copied, i := 0, 1
	for {
		i += bytes.IndexAny(text[i:], `"\`)
		switch code := escaped(i); {
		case text[i] == '"':
			return append(out, text[copied:i+1]...), i + 1, exact
		case !utf16.IsSurrogate(code):
			i += 2
		case utf16.DecodeRune(code, escaped(i+escapeLength)) != utf8.RuneError:
			i += 2 * escapeLength
		default:
			out = append(append(out, text[copied:i]...), `\ufffd`...)
			i += escapeLength
			copied, exact = i, false
		}
	}
}

// appendJSONNumber copies a number that 64 bits hold, and rounds any other.
func appendJSONNumber(out, number []byte) (_ []byte, exact bool) {
	if !bytes.ContainsAny(number, ".eE") {
		_, signed := strconv.ParseInt(string(number), 10, 64)
		_, unsigned := strconv.ParseUint(string(number), 10, 64)
		if signed == nil || unsigned == nil {
			return append(out, number...), true
		}
	}
	value, _ := strconv.ParseFloat(string(number), 64) // too large a number gives an infinity
	rounded := strconv.AppendFloat(nil, max(-math.MaxFloat64, min(value, math.MaxFloat64)), 'e', -1, 64)
	if !math.IsInf(value, 0) && bytes.Equal(significantDigits(number), significantDigits(rounded)) {
		return append(out, number...), true
	}
	return append(out, rounded...), false
}

func significantDigits(number []byte) []byte {
	if i := bytes.IndexAny(number, "eE"); i >= 0 {
		number = number[:i]
	}
	return bytes.Trim(bytes.ReplaceAll(number, []byte("."), nil), "-0")
}
