package spool

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestANewerFrameIsRefusedAndNotTakenForLost(t *testing.T) {
	frame, err := encodeFrame(nil, entryAt(1))
	require.NoError(t, err)
	binary.LittleEndian.PutUint32(frame[4:], frameVersion+1)
	binary.LittleEndian.PutUint32(frame, checksum(frame))
	frames := frameReader{in: bufio.NewReader(bytes.NewReader(frame)), left: int64(len(frame))}
	_, _, err = frames.next(0, None)
	require.ErrorContains(t, err, "run the newer release")
	require.NotErrorIs(t, err, ErrLost)
}
