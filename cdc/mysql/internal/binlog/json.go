package binlog

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// The types of MySQL's binary JSON.
const (
	jsonSmallObject = iota
	jsonLargeObject
	jsonSmallArray
	jsonLargeArray
	jsonLiteral
	jsonInt16
	jsonUint16
	jsonInt32
	jsonUint32
	jsonInt64
	jsonUint64
	jsonDouble
	jsonString
	jsonOpaque = 15

	maxJSONDepth = 150 // the server allows 100
)

// jsonValue is a value's type, and the bytes from its start onward.
type jsonValue struct {
	kind byte
	data []byte
}

func jsonDocument(data []byte) jsonValue {
	if len(data) == 0 { // what a NOT NULL column holds when it was given nothing
		return jsonValue{kind: jsonLiteral, data: []byte{0}}
	}
	return jsonValue{kind: data[0], data: data[1:]}
}

// container is an object or an array: a count, a size, a table of keys, a table of values, and then their contents.
type container struct {
	data   []byte
	object bool
	width  int // of a count or an offset
	count  int
	values int // where that table starts
}

func (v jsonValue) container() (container, bool) {
	c := container{data: v.data, object: v.kind <= jsonLargeObject, width: 2 << (v.kind & 1)}
	if c.values = 2 * c.width; v.kind > jsonLargeArray || len(c.data) < c.values {
		return c, false
	}
	if c.count = int(littleEndian(c.data[:c.width])); c.object {
		c.values += c.count * (c.width + 2)
	}
	return c, c.values+c.count*(c.width+1) <= len(c.data)
}

func (c container) key(i int) ([]byte, bool) {
	entry := c.data[2*c.width+i*(c.width+2):]
	r := reader{data: c.data}
	r.bytes(littleEndian(entry[:c.width]))
	key := r.bytes(littleEndian(entry[c.width : c.width+2]))
	return key, !r.failed
}

func (c container) value(i int) (jsonValue, bool) {
	entry := c.data[c.values+i*(c.width+1):]
	v := jsonValue{kind: entry[0], data: entry[1 : 1+c.width]}
	if v.kind >= jsonLiteral && v.kind <= jsonUint16 || c.width == 4 && (v.kind == jsonInt32 || v.kind == jsonUint32) {
		return v, true
	}
	offset := littleEndian(v.data)
	if offset > uint64(len(c.data)) {
		return v, false
	}
	v.data = c.data[offset:]
	return v, true
}

// jsonPrinter prints documents as the server does, so that the log and the copy give the same text.
type jsonPrinter struct {
	out   []byte
	limit int // offsets could point many times at the same bytes
}

func newJSONPrinter(out []byte, inputSize int) jsonPrinter {
	const mostGrowth = 8
	return jsonPrinter{out: out, limit: len(out) + mostGrowth*inputSize + 512}
}

func appendJSON(out, document []byte) ([]byte, bool) {
	p := newJSONPrinter(out, len(document))
	ok := p.print(jsonDocument(document), 0)
	return p.out, ok
}

func (p *jsonPrinter) print(v jsonValue, depth int) bool {
	if depth > maxJSONDepth || len(p.out) > p.limit {
		return false
	}
	r := reader{data: v.data}
	switch v.kind {
	case jsonSmallObject, jsonLargeObject, jsonSmallArray, jsonLargeArray:
		return p.printContainer(v, depth)
	case jsonLiteral:
		literal := r.fixed(1)
		if literal > 2 {
			return false
		}
		p.out = append(p.out, [...]string{"null", "true", "false"}[literal]...)
	case jsonInt16, jsonInt32, jsonInt64:
		size := 2 << ((v.kind - jsonInt16) / 2)
		p.out = strconv.AppendInt(p.out, signExtend(r.fixed(uint64(size)), size), 10)
	case jsonUint16, jsonUint32, jsonUint64:
		p.out = strconv.AppendUint(p.out, r.fixed(2<<((v.kind-jsonUint16)/2)), 10)
	case jsonDouble:
		return p.printDouble(math.Float64frombits(r.fixed(8))) && !r.failed
	case jsonString:
		p.printString(r.varying())
	case jsonOpaque:
		return p.printOpaque(byte(r.fixed(1)), r.varying()) && !r.failed
	default:
		return false
	}
	return !r.failed
}

// varying takes bytes whose count comes first, seven bits at a time.
func (r *reader) varying() []byte {
	size, used := binary.Uvarint(r.data)
	if used <= 0 {
		r.failed = true
		return nil
	}
	r.data = r.data[used:]
	return r.bytes(size)
}

func (p *jsonPrinter) printContainer(v jsonValue, depth int) bool {
	c, ok := v.container()
	if !ok {
		return false
	}
	p.out = append(p.out, brackets(c.object)[0])
	for i := range c.count {
		var key []byte
		if c.object {
			if key, ok = c.key(i); !ok {
				return false
			}
		}
		p.startMember(i, c.object, key)
		if value, ok := c.value(i); !ok || !p.print(value, depth+1) {
			return false
		}
	}
	p.out = append(p.out, brackets(c.object)[1])
	return true
}

func brackets(object bool) string {
	if object {
		return "{}"
	}
	return "[]"
}

func (p *jsonPrinter) startMember(i int, object bool, key []byte) {
	if i > 0 {
		p.out = append(p.out, ", "...)
	}
	if object {
		p.printString(key)
		p.out = append(p.out, ": "...)
	}
}

func (p *jsonPrinter) printString(text []byte) {
	const hexDigits, shortEscapes = "0123456789abcdef", "uuuuuuuubtnufruuuuuuuuuuuuuuuuuu"
	out, plain := append(p.out, '"'), 0
	for i, b := range text {
		if b >= ' ' && b != '"' && b != '\\' {
			continue
		}
		out, plain = append(out, text[plain:i]...), i+1
		switch {
		case b >= ' ':
			out = append(out, '\\', b)
		case shortEscapes[b] != 'u':
			out = append(out, '\\', shortEscapes[b])
		default:
			out = append(out, '\\', 'u', '0', '0', hexDigits[b>>4], hexDigits[b&15])
		}
	}
	p.out = append(append(out, text[plain:]...), '"')
}

// printDouble uses the fewest digits that give the value back, and an exponent where the server does.
func (p *jsonPrinter) printDouble(value float64) bool {
	var buffer [32]byte
	mantissa, power, finite := bytes.Cut(strconv.AppendFloat(buffer[:0], value, 'e', -1, 64), []byte("e"))
	if !finite {
		return false
	}
	exponent, _ := strconv.Atoi(string(power))
	_, fraction, _ := bytes.Cut(mantissa, []byte("."))
	if exponent < -15 || exponent >= 15 && len(fraction) <= exponent {
		p.out = strconv.AppendInt(append(append(p.out, mantissa...), 'e'), int64(exponent), 10)
		return true
	}
	if p.out = strconv.AppendFloat(p.out, value, 'f', -1, 64); len(fraction) <= exponent {
		p.out = append(p.out, ".0"...)
	}
	return true
}

func (p *jsonPrinter) printOpaque(storage byte, data []byte) bool {
	r := reader{data: data}
	switch storage {
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		precision, scale := int(r.fixed(1)), int(r.fixed(1))
		digits := r.bytes(uint64(decimalSize(precision, scale)))
		if len(digits) == 0 {
			return false
		}
		p.out = appendDecimal(p.out, digits, precision, scale)
		return true
	case mysql.MYSQL_TYPE_VAR_STRING:
		p.printString(data)
		return true
	}
	out := append(p.out, '"')
	switch storage {
	case mysql.MYSQL_TYPE_TIME:
		packed := int64(r.fixed(8))
		out = appendTime(out, packed < 0, max(packed, -packed), 6)
	case mysql.MYSQL_TYPE_DATE:
		out = unpackDateTime(int64(r.fixed(8))).AppendDate(out)
	case mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP:
		moment := unpackDateTime(int64(r.fixed(8)))
		out = moment.AppendTime(append(moment.AppendDate(out), ' '), 6)
	default:
		const bytesPerLine = 57
		out = append(strconv.AppendInt(append(out, "base64:type"...), int64(storage), 10), ':')
		for ; len(data) > bytesPerLine; data = data[bytesPerLine:] {
			out = append(base64.StdEncoding.AppendEncode(out, data[:bytesPerLine]), `\n`...)
		}
		out = base64.StdEncoding.AppendEncode(out, data)
	}
	out = append(out, '"')
	p.out = out
	return !r.failed
}
