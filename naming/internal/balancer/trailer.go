package balancer

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"

	"golang.org/x/sync/semaphore"
)

// A trailerRelay is a body that passes the caller's trailers on to one attempt
// when it ends, since only then are their values final. Attempts cannot share
// the caller's map: a base transport may still use it after it has failed.
type trailerRelay struct {
	io.ReadCloser
	from    *http.Request
	to      http.Header
	reading *semaphore.Weighted // taken by a Read, or for good by stop
}

func (r *trailerRelay) Read(p []byte) (int, error) {
	if !r.reading.TryAcquire(1) {
		return 0, http.ErrBodyReadAfterClose
	}
	defer r.reading.Release(1)
	n, err := r.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		clear(r.to)
		maps.Copy(r.to, r.from.Trailer.Clone())
	}
	return n, err
}

// stop waits for a Read that is under way and refuses later ones, so that this
// body does not set trailers beside the next attempt's.
func (r *trailerRelay) stop(ctx context.Context) error { return r.reading.Acquire(ctx, 1) }
