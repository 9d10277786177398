package wire

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzReplies(f *testing.F) {
	f.Add(encodeFrame(int32(xidEvent), int64(-1), int32(0), int32(EventDeleted), int32(3), []byte("/a")))
	f.Add(append(emptyReply(1), encodeFrame(int32(2), int64(5), int32(0), int32(-1), int64(0), int64(-101))...))
	f.Add([]byte("HTTP/1.1 400 Bad Request\r\n\r\n"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		const limit = 64
		rest := bytes.NewReader(stream)
		for {
			start := len(stream) - rest.Len()
			frame, whole, err := readReply(rest, nil, limit)
			if err != nil {
				return
			}
			require.LessOrEqual(t, len(frame), 4+limit)
			require.Equal(t, stream[start:start+len(frame)], frame)
			require.Equal(t, start+4+int(int32At(frame, 0)), len(stream)-rest.Len(), "it stops at the next frame")
			require.Equal(t, whole, len(frame) == 4+int(int32At(frame, 0)))

			if _, path, err := parseEvent(frame); err == nil {
				require.True(t, bytes.HasSuffix(frame, []byte(path)))
			}
			call, body := &Call{batch: 2}, &decoder{rest: frame[replyHeaderEnd:]}
			decodeParts(call, body)
			for _, part := range call.parts {
				require.Less(t, len(part.Data)+len(part.Children), len(frame))
			}
			tx := transaction{steps: make([]Request, 2)}
			for _, result := range tx.decode(&decoder{rest: frame[replyHeaderEnd:]}) {
				require.Less(t, len(result.Path), len(frame))
			}
			index, _ := parseMultiFailure(frame[replyHeaderEnd:])
			require.Less(t, index, len(frame))
		}
	})
}

func FuzzHandshake(f *testing.F) {
	f.Add(int64(0), encodeFrame(int32(0), int32(4000), int64(7), make([]byte, 16)))
	f.Add(int64(7), encodeFrame(int32(0), int32(0), int64(0), make([]byte, 16)))
	f.Fuzz(func(t *testing.T, id int64, answer []byte) {
		socket := struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(answer), io.Discard}
		if got, err := exchangeHandshake(socket, Session{ID: id}); err == nil {
			require.Positive(t, got.Timeout)
			require.NotZero(t, got.ID)
			require.Contains(t, []int64{0, got.ID}, id)
		}
	})
}
