// Package balancer sends HTTP requests to the instances of services. naming.Transport is its public
// face, and says what users may rely on. It knows nothing of ZooKeeper, nor of how an instance is
// picked: it asks a [Service], and tells it how each request went.
//
//   - balancer.go has the life of a request, through up to three instances.
//   - cache.go keeps the services that are in use.
//   - route.go turns a service's URL into an instance's, and a redirect back again.
//   - attempt.go and trailer.go follow one attempt, to tell whose fault a failure is.
package balancer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/zkdocent/docent/client"
)

// MaxAttempts is how many instances one request may go to.
const MaxAttempts = 3

// ErrInvalid is documented in package naming. It stands here because both packages return it.
var ErrInvalid error = invalidError{}

type invalidError struct{}

func (invalidError) Error() string { return "invalid name, instance or request" }
func (invalidError) Unwrap() error { return client.ErrBadArguments }

// A Service is a list of instances that is kept current until it is closed.
type Service interface {
	// AwaitLoad waits until the list has been read for the first time.
	AwaitLoad(context.Context) error
	HasInstances() bool
	// Pick chooses an instance for the request, other than those that it has tried.
	Pick(req *http.Request, tried []string) (Target, error)
	// Problem says what is wrong with a record of the service, if anything.
	Problem() error
	Close() error
}

// A Target is an instance that has been picked for one attempt.
type Target interface {
	Instance() Instance
	// Answered says that the instance has answered well.
	Answered(began time.Time)
	// Missed says that the request has reached its deadline, after waiting that long for the instance.
	Missed(began time.Time, waited time.Duration)
	// Failed says that the attempt has failed by the instance's fault.
	Failed()
}

// An Instance is where a request goes. It has a port for the request's scheme.
type Instance struct {
	ID, Address, Path string
	Port, TLSPort     int
}

// A Balancer is an [http.RoundTripper]. Its fields do not change once it is in use.
type Balancer struct {
	Base          http.RoundTripper
	FailureStatus []int
	Services      Cache
	Invalid       error // what is wrong with the options
}

// RoundTrip sends the request to one instance after another, until one answers or it may not be repeated.
func (b *Balancer) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := cmp.Or(b.Invalid, checkURL(req)); err != nil {
		return nil, unsent(req, err)
	}
	service, release, err := b.Services.acquire(req.Context(), req.URL.Host)
	if err != nil {
		return nil, unsent(req, err)
	}
	defer release()
	try, err := newAttempt(service, req, nil)
	if err != nil {
		return nil, unsent(req, errors.Join(err, service.Problem()))
	}

	var tried []string
	body := req.Body
	for {
		resp, instanceFailed, failure := b.send(try, req, body)
		if !instanceFailed {
			return resp, failure
		}
		try.target.Failed()
		tried = append(tried, try.target.Instance().ID)
		if len(tried) == MaxAttempts || !mayRepeat(req, failure) {
			return resp, failure
		}

		// If there can be no further attempt, the caller gets the outcome of this one.
		next, err := newAttempt(service, req, tried)
		if err == nil {
			err = try.retire(req.Context())
		}
		if err == nil && req.GetBody != nil {
			body, err = req.GetBody()
		}
		if err != nil {
			return resp, failure
		}
		if failure == nil && resp.Body != nil {
			_ = resp.Body.Close() // It is not read, since an instance in trouble may never finish it.
		}
		try = next
	}
}

// send makes one attempt, and reports whether the instance has failed it. It tells the target of any
// other outcome that says something about the instance.
func (b *Balancer) send(try *attempt, req *http.Request, body io.ReadCloser) (_ *http.Response, instanceFailed bool, _ error) {
	try.began = time.Now()
	resp, err := b.Base.RoundTrip(try.follow(req, body))
	if err == nil {
		resp.Request = req
		relocate(resp.Header, try.target.Instance(), &try.url, req.URL)
		if slices.Contains(b.FailureStatus, resp.StatusCode) {
			return resp, true, nil
		}
		try.target.Answered(try.began)
		return resp, false, nil
	}
	// This goes by the clock, as http.Client's Timeout can end a request just before its context.
	if deadline, ok := req.Context().Deadline(); ok && !time.Now().Before(deadline) {
		try.target.Missed(try.began, try.waited(deadline))
		return nil, false, err
	}
	return nil, req.Context().Err() == nil && try.blamesInstance(err), err
}

// unsent closes the body, as a RoundTripper must.
func unsent(req *http.Request, err error) error {
	if req.Body != nil {
		_ = req.Body.Close()
	}
	return err
}

// mayRepeat is given a nil failure for an answer, after which the instance may have acted.
func mayRepeat(req *http.Request, failure error) bool {
	if req.Body != nil && req.Body != http.NoBody && req.GetBody == nil {
		return false
	}
	var op *net.OpError
	return errors.As(failure, &op) && op.Op == "dial" ||
		slices.Contains([]string{"", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace}, req.Method)
}
