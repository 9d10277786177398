package session

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/wire"
)

// A failure is how a search stands when it has not found a server yet.
type failure struct {
	err           error // says what each server has done
	complete      bool  // every address has failed at least once
	misconfigured bool  // and every server has given an answer that waiting will not change
}

var errNoAnswer = errors.New("no answer yet")

func (s *search) describe() failure {
	f := failure{complete: true, misconfigured: true}
	var formats []string
	var args []any
	var notServing bool
	note := func(who string, err, givenUpErr error) {
		if err == nil {
			err, f.complete = cmp.Or(givenUpErr, errNoAnswer), false
		}
		formats, args = append(formats, "%s: %w"), append(args, who, errs.Untimed(err))
		notServing = notServing || errors.Is(err, wire.ErrNotServing)
	}
	for _, server := range s.resolver.servers {
		if len(server.addresses) == 0 {
			note(server.name, server.lookupErr, nil)
		}
		misconfigured := false // A server counts as misconfigured if any of its addresses gives such an answer.
		for _, address := range server.addresses {
			who, t := server.name, s.target(server, address)
			if address != server.name {
				who += " at " + address
			}
			note(who, t.err, t.givenUpErr)
			misconfigured = misconfigured || isMisconfiguration(t.err)
		}
		f.misconfigured = f.misconfigured && misconfigured
	}
	f.misconfigured = f.misconfigured && f.complete

	format := "%w: " + strings.Join(formats, "; ")
	if notServing {
		format += "; a quorum seems to be missing (a server also hangs up if it is at its connection limit, or expects TLS)"
	}
	f.err = fmt.Errorf(format, append([]any{wire.ErrConnectionLost}, args...)...)
	return f
}

// isMisconfiguration reports whether err is an answer that waiting will not change.
func isMisconfiguration(err error) bool {
	var alert *net.OpError // This is how crypto/tls reports that the server has refused the client.
	return errors.Is(err, wire.ErrNotZooKeeper) || errors.Is(err, wire.ErrAuthFailed) ||
		errors.As(err, new(*tls.CertificateVerificationError)) ||
		errors.As(err, new(tls.RecordHeaderError)) ||
		errors.As(err, &alert) && alert.Op == "remote error"
}
