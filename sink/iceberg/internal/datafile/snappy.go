package datafile

import (
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/s2"
)

// quickSnappy writes the same format as arrow-go's Snappy, whose search for better matches takes more time than
// the rest of writing a file.
type quickSnappy struct{ compress.Codec }

func (quickSnappy) Encode(dst, src []byte) []byte { return s2.EncodeSnappy(dst, src) }

func (quickSnappy) EncodeLevel(dst, src []byte, _ int) []byte { return s2.EncodeSnappy(dst, src) }

// DecodeWithError keeps arrow-go from panicking at a damaged page.
func (quickSnappy) DecodeWithError(dst, src []byte) ([]byte, error) { return s2.Decode(dst, src) }

// arrow-go takes a codec only through its registry.
func init() {
	if standard, err := compress.GetCodec(compress.Codecs.Snappy); err == nil {
		compress.RegisterCodec(compress.Codecs.Snappy, quickSnappy{standard})
	}
}
