package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
)

const (
	opcodeSASL int32 = 102

	// maxTokenSize is above any token, even a Kerberos ticket that lists thousands of groups.
	maxTokenSize = 1 << 17
)

var errLoginRefused = fmt.Errorf("%w: the server refused the SASL login", ErrAuthFailed)

// A Login sends tokens through exchange until the client has logged in with SASL.
type Login func(exchange func(token []byte) ([]byte, error)) error

// run logs in on the bare socket. The driver must not have started, because a server that
// requires SASL hangs up on a ping. Any failure but the socket's matches ErrAuthFailed.
func (login Login) run(ctx context.Context, socket net.Conn) error {
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	var broken error
	err := login(func(token []byte) ([]byte, error) {
		answer, err := exchangeToken(socket, token)
		if err != nil && !errors.Is(err, ErrAuthFailed) {
			broken = err
		}
		return answer, err
	})
	switch {
	case !stop():
		return fmt.Errorf("no answer to the SASL login: %w", ctx.Err())
	case broken != nil:
		return fmt.Errorf("during the SASL login: %w", broken)
	case err != nil && !errors.Is(err, ErrAuthFailed):
		return fmt.Errorf("%w: %w", ErrAuthFailed, err)
	}
	return err
}

func exchangeToken(socket net.Conn, token []byte) ([]byte, error) {
	xid := nextXid()
	if _, err := socket.Write(encodeFrame(xid, opcodeSASL, token)); err != nil {
		return nil, err
	}
	frame, whole, err := readReply(socket, nil, maxTokenSize)
	if err != nil {
		return nil, err
	}
	if !whole || int32At(frame, 4) != xid {
		return nil, errors.New("malformed reply")
	}
	switch err := code(int32At(frame, 16)).err(false); {
	case errors.Is(err, ErrAuthFailed):
		// Both of the server's codes mean a refusal here, since this client has tried to log in.
		return nil, errLoginRefused
	case errors.Is(err, ErrUnsupported):
		return nil, fmt.Errorf("%w: the server does not support SASL", ErrAuthFailed)
	case err != nil:
		return nil, err
	}
	return frame[min(replyHeaderEnd+lengthSize, len(frame)):], nil // The token is all that follows its length.
}
