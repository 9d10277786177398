package wire

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
)

// The few parts of the protocol that the driver hides or lacks. Offsets count
// from the start of a frame, with its four bytes of length.
const (
	replyHeaderEnd = 20 // length, xid, zxid, code

	// maxReplySize is far above the server's limit on data, because the server
	// puts no limit on a listing.
	maxReplySize = 128 << 20

	xidEvent = -1
	xidPing  = -2
)

var bigEndian = binary.BigEndian

func int32At(frame []byte, offset int) int32 { return int32(bigEndian.Uint32(frame[offset:])) }
func int64At(frame []byte, offset int) int64 { return int64(bigEndian.Uint64(frame[offset:])) }

func frameSize(frame []byte) int { return lengthSize + int(int32At(frame, 0)) }

// encoded is fields that have been encoded already.
type encoded []byte

// encodeFrame writes int32, int64, []byte, string, []string and encoded fields behind their total length.
func encodeFrame(fields ...any) []byte {
	frame := make([]byte, 4, 64)
	for _, field := range fields {
		switch v := field.(type) {
		case int32:
			frame = bigEndian.AppendUint32(frame, uint32(v))
		case int64:
			frame = bigEndian.AppendUint64(frame, uint64(v))
		case []byte:
			frame = appendBuffer(frame, v)
		case string:
			frame = appendBuffer(frame, v)
		case []string:
			frame = bigEndian.AppendUint32(frame, uint32(len(v)))
			for _, s := range v {
				frame = appendBuffer(frame, s)
			}
		case encoded:
			frame = append(frame, v...)
		default:
			panic(fmt.Sprintf("wire: cannot encode a %T", field))
		}
	}
	bigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}

func appendBuffer[T string | []byte](frame []byte, buffer T) []byte {
	return append(bigEndian.AppendUint32(frame, uint32(len(buffer))), buffer...)
}

// lastChange reads the stat at the end of a reply to a read, and returns the
// zxid of the last change that the watch of that read would have told of.
func lastChange(frame []byte, children bool) int64 {
	const statSize, mzxidOffset, pzxidOffset = 68, 8, 60
	stat := len(frame) - statSize
	switch {
	case stat < replyHeaderEnd: // The node is missing.
		return 0
	case children:
		return int64At(frame, stat+pzxidOffset)
	}
	return int64At(frame, stat+mzxidOffset)
}

// readReply reads one frame into buf. It skips the body of one that is longer
// than limit, so that only that call fails, and reports it as not whole. If it fails
// within the body, the frame that it returns has at least the header.
func readReply(r io.Reader, buf []byte, limit int) (frame []byte, whole bool, err error) {
	frame = slices.Grow(buf[:0], replyHeaderEnd)[:replyHeaderEnd]
	if _, err := io.ReadFull(r, frame); err != nil {
		return nil, false, err
	}
	size := int(int32At(frame, 0))
	body := size - (replyHeaderEnd - 4)
	switch {
	case size < replyHeaderEnd-4:
		return nil, false, fmt.Errorf("malformed reply of %d bytes", size)
	case size > limit:
		_, err = io.CopyN(io.Discard, r, int64(body))
		return frame, false, err
	}
	frame = slices.Grow(frame, body)[:replyHeaderEnd+body]
	_, err = io.ReadFull(r, frame[replyHeaderEnd:])
	return frame, true, err
}

// parseEvent reads a watch notification: type, state, path.
func parseEvent(frame []byte) (Event, string, error) {
	const pathStart = replyHeaderEnd + 12
	if len(frame) < pathStart {
		return 0, "", fmt.Errorf("malformed event of %d bytes", len(frame))
	}
	return Event(int32At(frame, replyHeaderEnd)), string(frame[pathStart:]), nil
}

// parseMultiFailure finds the operation that failed a transaction. The reply
// to one has a record of the same size for each operation, and those before
// the culprit carry no error.
func parseMultiFailure(body []byte) (index int, result code) {
	const recordSize = partHeaderSize + intSize
	for at := 0; at+recordSize <= len(body) && int32At(body, at) == opcodeError; at += recordSize {
		if result := code(int32At(body, at+partHeaderSize)); result != codeOK {
			return index, result
		}
		index++
	}
	return 0, codeOK
}
