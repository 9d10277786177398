package balancer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// An attempt follows one request to one instance, to tell whose fault a failure is.
type attempt struct {
	target     Target
	url        url.URL // of the request at the target
	began      time.Time
	bodyRead   atomic.Int64 // how long after it began the body last gave something
	connecting atomic.Bool  // the base transport has found nothing wrong with the request
	badBody    atomic.Bool
	trailers   *trailerRelay // nil if the request has none
}

// newAttempt picks an instance, other than those that the request has tried.
func newAttempt(service Service, req *http.Request, tried []string) (*attempt, error) {
	target, err := service.Pick(req, tried)
	if err != nil {
		return nil, err
	}
	at, err := urlAt(target.Instance(), req.URL)
	return &attempt{target: target, url: at}, err
}

// follow returns the request that goes to the target in place of req.
func (a *attempt) follow(req *http.Request, body io.ReadCloser) *http.Request {
	trace := &httptrace.ClientTrace{GetConn: func(string) { a.connecting.Store(true) }}
	out := req.Clone(httptrace.WithClientTrace(req.Context(), trace))
	target := a.url
	out.URL = &target
	out.Body = body
	if req.Host == req.URL.Host { // A proxy in the base transport would try to resolve the service's name.
		out.Host = ""
	}
	if body == nil || body == http.NoBody {
		return out
	}
	if req.Trailer != nil {
		a.trailers = &trailerRelay{ReadCloser: body, from: req, to: out.Trailer, reading: semaphore.NewWeighted(1)}
		body = a.trailers
	}
	out.Body = &followedBody{ReadCloser: body, attempt: a, promised: req.ContentLength, stored: req.GetBody != nil}
	return out
}

// waited returns how long the instance had kept the caller waiting at the
// deadline. Time that the caller's own body took does not count.
func (a *attempt) waited(deadline time.Time) time.Duration {
	return max(deadline.Sub(a.began), 0) - time.Duration(a.bodyRead.Load())
}

// retire makes way for another attempt.
func (a *attempt) retire(ctx context.Context) error {
	if a.trailers == nil {
		return nil
	}
	return a.trailers.stop(ctx)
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
	b.attempt.bodyRead.Store(math.MaxInt64) // Until the read returns, the wait is the caller's own.
	defer func() { b.attempt.bodyRead.Store(int64(time.Since(b.attempt.began))) }()
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	if b.stored && err == nil && n > 0 && b.read == b.promised {
		// net/http sends a wrapped body before it looks for more, and the instance would take it for whole.
		if _, err = io.CopyN(io.Discard, b.ReadCloser, 1); err == nil {
			n, err = 0, fmt.Errorf("%w: request body: it is longer than its ContentLength of %d", ErrInvalid, b.promised)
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
