package chunk

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/postgres/internal/catalog"
	"github.com/tailwater-cdc/tailwater/cdc/postgres/internal/session"
	"github.com/tailwater-cdc/tailwater/schema"
)

// key writes conditions on a primary key. They name the schema of each operator: the search path would not find those
// of an extension, and a type such as citext would silently be compared as text, in another order than its index has.
type key []keyColumn

type keyColumn struct {
	catalog.Column
	baseType  string
	operators string
}

func (c keyColumn) operand() string {
	if c.TypeOID == c.BaseOID {
		return "t." + session.Identifier(c.Name)
	}
	return "t." + session.Identifier(c.Name) + "::" + c.baseType // a domain over an enum has no operators
}

func (c keyColumn) literal(text string) string { return session.Literal(text) + "::" + c.baseType }

func (c keyColumn) operator(symbol string) string {
	return " OPERATOR(" + session.Identifier(c.operators) + "." + symbol + ") "
}

func (k key) join(separator string, each func(int, keyColumn) string) string {
	parts := make([]string, len(k))
	for i, c := range k {
		parts[i] = each(i, c)
	}
	return strings.Join(parts, separator)
}

func (k key) names() string {
	return k.join(", ", func(_ int, c keyColumn) string { return "t." + session.Identifier(c.Name) })
}

func (k key) within(keys cdc.Range) (string, error) {
	where := "true"
	for _, end := range []struct {
		bound  cdc.Bound
		symbol string
	}{{keys.After, ">"}, {keys.Through, "<="}} {
		if end.bound == "" {
			continue
		}
		values, ok := decodeBound(end.bound)
		if !ok || len(values) != len(k) {
			return "", errors.New("a saved chunk bound does not fit the primary key")
		}
		where += " AND " + k.compare(end.symbol, values)
	}
	return where, nil
}

func (k key) compare(symbol string, values []string) string {
	first := k[0]
	alike := slices.IndexFunc(k, func(c keyColumn) bool { return c.operators != first.operators })
	if alike < 0 {
		alike = len(k)
	}
	left := "(" + k[:alike].join(", ", func(_ int, c keyColumn) string { return c.operand() }) + ")"
	right := "(" + k[:alike].join(", ", func(i int, c keyColumn) string { return c.literal(values[i]) }) + ")"
	strict, loose := left+first.operator(symbol[:1])+right, left+first.operator(symbol[:1]+"=")+right
	switch {
	case alike < len(k): // a row comparison takes only one operator
		return "(" + loose + " AND (" + strict + " OR " + k[alike:].compare(symbol, values[alike:]) + "))"
	case len(k) == 1:
		return left + first.operator(symbol) + right
	}
	// The planner prunes partitions by a plain comparison, and not by one of rows.
	return k[:1].compare(symbol[:1]+"=", values) + " AND " + left + first.operator(symbol) + right
}

func (k key) among(keys []cdc.Key) (string, error) {
	rows := make([]string, 0, len(keys))
	for _, values := range keys {
		if len(values) != len(k) {
			return "", fmt.Errorf("a key has %d values, and the primary key %d columns", len(values), len(k))
		}
		if slices.ContainsFunc(values, func(v string) bool { return strings.Contains(v, "\x00") }) {
			continue // no row has such a key
		}
		rows = append(rows, "("+k.join(", ", func(i int, c keyColumn) string { return c.literal(c.input(values[i])) })+")")
	}
	if len(rows) == 0 {
		return "false", nil
	}
	return "EXISTS (SELECT FROM (VALUES " + strings.Join(rows, ", ") + ") wanted WHERE " +
		k.join(" AND ", func(i int, c keyColumn) string {
			return c.operand() + c.operator("=") + "wanted.column" + strconv.Itoa(i+1)
		}) + ")", nil
}

// input turns a value of a cdc.Key into the server's form.
func (c keyColumn) input(text string) string {
	switch {
	case c.Format.Type.List && len(text) >= 2 && text[0] == '[' && text[len(text)-1] == ']':
		return "{" + text[1:len(text)-1] + "}"
	case c.Format.Type == schema.Type{Kind: schema.Binary}:
		return `\x` + text
	}
	return text
}

// encodeBound quotes each value as Go does, which gives valid UTF-8 for any bytes.
func encodeBound(values [][]byte) cdc.Bound {
	var bound []byte
	for _, value := range values {
		bound = strconv.AppendQuote(bound, string(value))
	}
	return cdc.Bound(bound)
}

func decodeBound(bound cdc.Bound) ([]string, bool) {
	var values []string
	for rest := string(bound); rest != ""; {
		quoted, err := strconv.QuotedPrefix(rest)
		if err != nil {
			return nil, false
		}
		value, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it
		values, rest = append(values, value), rest[len(quoted):]
	}
	return values, true
}
