package e2e

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// cell is one value, spelled as a scenario's `rows` line spells it: JSON, with decimals as strings, times in
// ISO 8601 and bytes as "0x..". Equal values have equal cells.
type cell string

const null cell = "null"

const (
	dateLayout      = "2006-01-02"
	timeLayout      = "15:04:05"
	timestampLayout = "2006-01-02T15:04:05"
)

func boolCell(v bool) cell     { return cell(strconv.FormatBool(v)) }
func intCell(v int64) cell     { return cell(strconv.FormatInt(v, 10)) }
func floatCell(v float64) cell { return cell(strconv.FormatFloat(v, 'g', -1, 64)) }
func textCell(v string) cell   { return cell(strconv.Quote(v)) }
func bytesCell(v []byte) cell  { return textCell("0x" + hex.EncodeToString(v)) }

func dateCell(v time.Time) cell      { return textCell(v.Format(dateLayout)) }
func timeCell(v time.Time) cell      { return textCell(withMicroseconds(v, timeLayout)) }
func timestampCell(v time.Time) cell { return textCell(withMicroseconds(v, timestampLayout)) }
func timestamptzCell(v time.Time) cell {
	return textCell(withMicroseconds(v, timestampLayout) + "+00:00")
}

func withMicroseconds(v time.Time, layout string) string {
	if v.Nanosecond() != 0 {
		layout += ".000000"
	}
	return v.UTC().Format(layout)
}

func listCell(elements []cell) cell {
	texts := make([]string, len(elements))
	for i, element := range elements {
		texts[i] = string(element)
	}
	return cell("[" + strings.Join(texts, ",") + "]")
}

// literalCell reads a value of a `rows` line.
func literalCell(raw json.RawMessage) (cell, error) {
	switch {
	case raw[0] == '"':
		var text string
		err := json.Unmarshal(raw, &text)
		return textCell(text), err
	case raw[0] == '[':
		elements, err := literalCells(raw)
		return listCell(elements), err
	case strings.ContainsAny(string(raw), ".eE") && raw[0] != 't' && raw[0] != 'f':
		number, err := strconv.ParseFloat(string(raw), 64)
		return floatCell(number), err
	}
	return cell(raw), nil
}

func literalCells(list json.RawMessage) ([]cell, error) {
	var elements []json.RawMessage
	err := json.Unmarshal(list, &elements)
	cells := make([]cell, len(elements))
	for i := 0; i < len(elements) && err == nil; i++ {
		cells[i], err = literalCell(elements[i])
	}
	return cells, err
}

func arrowCell(values arrow.Array, i int) cell {
	if values.IsNull(i) {
		return null
	}
	switch values := values.(type) {
	case *array.Boolean:
		return boolCell(values.Value(i))
	case *array.Int32:
		return intCell(int64(values.Value(i)))
	case *array.Int64:
		return intCell(values.Value(i))
	case *array.Float32:
		return floatCell(float64(values.Value(i)))
	case *array.Float64:
		return floatCell(values.Value(i))
	case *array.Decimal128:
		scale := int(values.DataType().(*arrow.Decimal128Type).Scale)
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
		return textCell(new(big.Rat).SetFrac(values.Value(i).BigInt(), unit).FloatString(scale))
	case *array.Date32:
		return dateCell(values.Value(i).ToTime())
	case *array.Time64:
		return timeCell(time.UnixMicro(int64(values.Value(i))))
	case *array.Timestamp:
		if values.DataType().(*arrow.TimestampType).TimeZone != "" {
			return timestamptzCell(time.UnixMicro(int64(values.Value(i))))
		}
		return timestampCell(time.UnixMicro(int64(values.Value(i))))
	case interface{ Value(int) string }:
		return textCell(values.Value(i))
	case interface{ Value(int) []byte }:
		return bytesCell(values.Value(i))
	case array.ListLike:
		var elements []cell
		for j, end := values.ValueOffsets(i); j < end; j++ {
			elements = append(elements, arrowCell(values.ListValues(), int(j)))
		}
		return listCell(elements)
	}
	return cell(fmt.Sprintf("<%s %s>", values.DataType(), values.ValueStr(i)))
}

var idleZeros = regexp.MustCompile(`(?:\.0*|(\.\d*[1-9])0+)"`)

// withoutScale drops the trailing zeros of a decimal, or of each in a list.
func withoutScale(c cell) cell { return cell(idleZeros.ReplaceAllString(string(c), `$1"`)) }

// withoutLayout spells a JSON document in one way: keys in order, no spaces, numbers by their exact value.
// Text that is no JSON stays as it is.
func withoutLayout(c cell) cell {
	text, err := strconv.Unquote(string(c))
	if err != nil || !json.Valid([]byte(text)) {
		return c
	}
	return textCell(canonicalJSON(json.RawMessage(strings.TrimSpace(text))))
}

// canonicalJSON takes a valid document, so decoding its parts cannot fail.
func canonicalJSON(document json.RawMessage) string {
	switch document[0] {
	case '{':
		var members map[string]json.RawMessage
		_ = json.Unmarshal(document, &members)
		spelled := make(map[string]string, len(members))
		for key, member := range members {
			spelled[strconv.Quote(key)] = canonicalJSON(member)
		}
		return fmt.Sprint(spelled) // fmt sorts the keys
	case '[':
		var elements []json.RawMessage
		_ = json.Unmarshal(document, &elements)
		spelled := make([]string, len(elements))
		for i, element := range elements {
			spelled[i] = canonicalJSON(element)
		}
		return fmt.Sprint(spelled)
	case '"':
		var text string
		_ = json.Unmarshal(document, &text)
		return strconv.Quote(text)
	}
	if number, ok := new(big.Rat).SetString(string(document)); ok {
		return number.RatString()
	}
	return string(document)
}
