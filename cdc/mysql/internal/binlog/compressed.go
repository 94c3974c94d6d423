package binlog

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
)

// Unpacker reads MySQL's compressed transactions one event at a time, so that none is whole in memory.
type Unpacker struct {
	decoder *zstd.Decoder
	event   bytes.Buffer
}

// Each calls handle for the events inside a transaction payload. A body is valid during the call.
func (u *Unpacker) Each(payload Event, handle func(Event) error) error {
	content, err := u.open(payload.Body)
	if err != nil {
		return err
	}
	defer func() {
		if u.event.Cap() > keptBuffer {
			u.event = bytes.Buffer{}
		}
	}()
	var header [headerSize]byte
	for {
		if _, err := io.ReadFull(content, header[:]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return ErrMalformed
		}
		e := parseHeader(header[:])
		u.event.Reset()
		if _, err := io.CopyN(&u.event, content, int64(e.Size)-headerSize); err != nil || e.Size < headerSize ||
			e.Type == TransactionPayload {
			return ErrMalformed
		}
		e.Body = u.event.Bytes()
		if err := handle(e); err != nil {
			return err
		}
	}
}

// keptBuffer is the largest scratch space that outlives its use.
const keptBuffer = 1 << 20

// maxWindow is what the server's highest level of compression uses.
const maxWindow = 128 << 20

func (u *Unpacker) open(body []byte) (io.Reader, error) {
	const compressionField, zstandard, none = 2, 0, 255
	r := reader{data: body}
	compression := uint64(none)
	for field := r.packed(); field != 0; field = r.packed() {
		if value := (reader{data: r.bytes(r.packed())}); field == compressionField {
			compression = value.packed()
		}
	}
	switch {
	case r.failed:
		return nil, ErrMalformed
	case compression == none:
		return bytes.NewReader(r.data), nil
	case compression != zstandard:
		return nil, fmt.Errorf("%w: unknown compression %d", ErrMalformed, compression)
	case u.decoder != nil:
		return u.decoder, u.decoder.Reset(bytes.NewReader(r.data))
	}
	var err error // with a concurrency of 1 the decoder has no goroutine, and needs no closing
	u.decoder, err = zstd.NewReader(bytes.NewReader(r.data), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	return u.decoder, err
}

// inflater reads MariaDB's compressed events and columns. Its result is valid until its next use.
type inflater struct {
	source  bytes.Reader
	decoder io.ReadCloser
	out     bytes.Buffer
}

func (f *inflater) event(data []byte) ([]byte, error) {
	r := reader{data: data}
	size := bigEndian(r.bytes(r.fixed(1) & 7))
	r.bytes(zlibHeader)
	return f.inflate(r.data, size)
}

const zlibHeader = 2

func (f *inflater) column(data []byte) ([]byte, error) {
	r := reader{data: data}
	header := r.fixed(1)
	if header == 0 {
		return r.data, nil
	}
	size := bigEndian(r.bytes(header & 7))
	if header&8 == 0 {
		r.bytes(zlibHeader)
	}
	return f.inflate(r.data, size)
}

func (f *inflater) inflate(data []byte, size uint64) ([]byte, error) {
	f.source.Reset(data)
	if reusable, ok := f.decoder.(flate.Resetter); !ok {
		f.decoder = flate.NewReader(&f.source)
	} else if err := reusable.Reset(&f.source, nil); err != nil {
		return nil, err
	}
	if f.out.Reset(); f.out.Cap() > keptBuffer {
		f.out = bytes.Buffer{}
	}
	if _, err := io.CopyN(&f.out, f.decoder, int64(size)); err != nil {
		return nil, ErrMalformed
	}
	return f.out.Bytes(), nil
}
