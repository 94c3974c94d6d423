package pgtext

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/tailwater-cdc/tailwater/cdc"
)

// Field is one column of a COPY.
type Field struct {
	Name    string
	Ordinal int // in the builder
	Format  Format
}

// CopyWriter takes the output of COPY TO in text format. Each Write is one row, which is how the server sends them.
type CopyWriter struct {
	Fields []Field
	Into   *cdc.Builder
	Rows   int // taken so far

	decoder   Decoder
	unescaped []byte
}

var errFieldCount = errors.New("a row of COPY does not have the columns that were asked for")

func (w *CopyWriter) Write(row []byte) (int, error) {
	if len(row) == 0 || row[len(row)-1] != '\n' {
		return 0, errFieldCount
	}
	rest := row[:len(row)-1]
	escapes := bytes.IndexByte(rest, '\\') >= 0
	for i := range w.Fields {
		field, text := &w.Fields[i], rest
		tab := bytes.IndexByte(rest, '\t')
		if (tab < 0) != (i == len(w.Fields)-1) {
			return 0, errFieldCount
		}
		if tab >= 0 {
			text, rest = rest[:tab], rest[tab+1:]
		}
		column := w.Into.Column(field.Ordinal)
		if escapes {
			if string(text) == `\N` {
				column.Null()
				continue
			}
			text = w.unescape(text)
		}
		if err := w.decoder.Value(&field.Format, text, column); err != nil {
			return 0, fmt.Errorf("column %q: %w", field.Name, err)
		}
	}
	w.Rows++
	return len(row), w.Into.EndRow(cdc.Upsert)
}

// unescape undoes the escapes that COPY TO writes, which are never octal or hexadecimal.
func (w *CopyWriter) unescape(text []byte) []byte {
	at := bytes.IndexByte(text, '\\')
	if at < 0 {
		return text
	}
	if at == 0 && bytes.HasPrefix(text, []byte(`\\x`)) && bytes.IndexByte(text[2:], '\\') < 0 { // a bytea needs no copy
		return text[1:]
	}
	out := w.unescaped[:0]
	for ; at >= 0 && at+1 < len(text); at = bytes.IndexByte(text, '\\') {
		c := text[at+1]
		if control := bytes.IndexByte([]byte("btnvfr"), c); control >= 0 {
			c = '\b' + byte(control)
		}
		out, text = append(append(out, text[:at]...), c), text[at+2:]
	}
	w.unescaped = append(out, text...)
	return w.unescaped
}
