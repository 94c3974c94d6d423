// Package charset converts text to UTF-8 exactly as the server does, with tables that the server itself supplies.
package charset

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// Charset is one character set.
type Charset struct {
	Name     string
	MaxBytes int // of one character

	single   [256]rune       // -1 for a byte that is no character by itself
	multiple map[uint32]rune // by the character's bytes, big-endian
}

// Unconverted reports whether its bytes are taken as they are.
func (c *Charset) Unconverted() bool {
	return c.Name == "utf8mb4" || c.Name == "utf8mb3" || c.Name == "binary"
}

func (c *Charset) needsTables() bool {
	switch c.Name {
	case "ucs2", "utf16", "utf16le", "utf32":
		return false
	}
	return !c.Unconverted()
}

// Append converts text onto the end of a buffer.
func (c *Charset) Append(out, text []byte) []byte {
	switch {
	case c.Unconverted():
		return append(out, text...)
	case c.Name == "utf32":
		for ; len(text) >= 4; text = text[4:] {
			out = appendCodePoint(out, rune(binary.BigEndian.Uint32(text)))
		}
		return out
	case c.Name == "utf16le":
		return appendUTF16(out, text, binary.LittleEndian, true)
	case !c.needsTables():
		return appendUTF16(out, text, binary.BigEndian, c.Name == "utf16")
	}
	for len(text) > 0 {
		r, size := c.single[text[0]], 1
		if r < 0 {
			r, size = c.longCharacter(text)
		}
		out, text = utf8.AppendRune(out, r), text[size:]
	}
	return out
}

func (c *Charset) longCharacter(text []byte) (rune, int) {
	code := uint32(text[0])
	for size := 2; size <= min(c.MaxBytes, len(text)); size++ {
		code = code<<8 | uint32(text[size-1])
		if r, found := c.multiple[code]; found {
			return r, size
		}
	}
	if c.Name == "gb18030" && len(text) >= 4 && text[1] >= '0' && text[1] <= '9' {
		// Its supplementary planes are in code point order.
		r := ((rune(text[0]-0x90)*10+rune(text[1]-'0'))*126+rune(text[2]-0x81))*10 + rune(text[3]-'0') + 0x10000
		if text[0] < 0x90 || r > utf8.MaxRune {
			r = '?'
		}
		return r, 4
	}
	return '?', 1
}

func appendUTF16(out, text []byte, order binary.ByteOrder, pairs bool) []byte {
	for ; len(text) >= 2; text = text[2:] {
		r := rune(order.Uint16(text))
		if pairs && utf16.IsSurrogate(r) && len(text) >= 4 {
			text = text[2:]
			r = utf16.DecodeRune(r, rune(order.Uint16(text)))
		}
		out = appendCodePoint(out, r)
	}
	return out
}

// appendCodePoint encodes a lone surrogate as the server does, so that the copy and the log substitute it alike.
func appendCodePoint(out []byte, r rune) []byte {
	if utf16.IsSurrogate(r) {
		return append(out, 0xe0|byte(r>>12), 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
	}
	return utf8.AppendRune(out, r)
}
