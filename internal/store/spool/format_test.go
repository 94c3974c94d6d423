package spool

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestANewerFrameIsRefusedAndNotTakenForLost(t *testing.T) {
	frame := frameOf(t, entryAt(1))
	binary.LittleEndian.PutUint32(frame[4:], frameVersion+1)
	var body tally
	_, _ = body.Write(frame[headerBytes:])
	binary.LittleEndian.PutUint32(frame, body.seal(frame))
	_, _, err := (&frameReader{room: freshRoom, file: bytes.NewReader(frame), end: int64(len(frame))}).next(0, None)
	require.ErrorContains(t, err, "run the newer release")
	require.NotErrorIs(t, err, ErrLost)
}
