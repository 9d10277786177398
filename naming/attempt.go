package naming

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

// An attempt follows one request to one instance, to tell whose fault a failure is.
type attempt struct {
	connecting atomic.Bool // the base transport has found nothing wrong with the request
	badBody    atomic.Bool
}

func (a *attempt) follow(req *http.Request) *http.Request {
	trace := &httptrace.ClientTrace{GetConn: func(string) { a.connecting.Store(true) }}
	req = req.WithContext(httptrace.WithClientTrace(req.Context(), trace))
	if req.Body != nil && req.Body != http.NoBody {
		req.Body = &followedBody{ReadCloser: req.Body, attempt: a, promised: req.ContentLength, stored: req.GetBody != nil}
	}
	return req
}

// blamesInstance also goes by the error, since a base need not support httptrace.
func (a *attempt) blamesInstance(failure error) bool {
	var op *net.OpError
	return !a.badBody.Load() &&
		(a.connecting.Load() || errors.As(failure, &op) || errors.Is(failure, io.EOF) || errors.Is(failure, io.ErrUnexpectedEOF))
}

// A followedBody notes that it has failed, or is not of the promised length.
type followedBody struct {
	io.ReadCloser
	attempt        *attempt
	promised, read int64
	stored         bool        // unlike a stream, whose end may wait for the response
	closed         atomic.Bool // by the transport, which makes a pending Read fail
}

func (b *followedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	if b.stored && err == nil && n > 0 && b.read == b.promised {
		// net/http sends a wrapped body before it looks for more, and the instance would take it for whole.
		if _, err = io.CopyN(io.Discard, b.ReadCloser, 1); err == nil {
			n, err = 0, fmt.Errorf("%w request body: it is longer than its ContentLength of %d", ErrInvalid, b.promised)
		}
	}
	ended := errors.Is(err, io.EOF)
	wrongLength := b.promised > 0 && (b.read > b.promised || ended && b.read < b.promised)
	if (wrongLength || err != nil && !ended) && !b.closed.Load() {
		b.attempt.badBody.Store(true)
	}
	return n, err
}

func (b *followedBody) Close() error {
	b.closed.Store(true)
	return b.ReadCloser.Close()
}
