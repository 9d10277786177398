package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/schedule"
)

// The statuses lie in the range of sysexits.h, away from those that commands
// under "run" commonly give.
const (
	exitFailure     = 1
	exitUsage       = 64
	exitBadData     = 65
	exitNotFound    = 66
	exitUnavailable = 69
	exitConflict    = 73
	exitUnknown     = 74
	exitBusy        = 75
	exitLost        = 76
	exitDenied      = 77
	exitCannotRun   = 126
	exitNoCommand   = 127
	exitSignal      = 128 // plus its number
)

// causes is in order of precedence, since an error can match several.
var causes = []struct {
	status int
	errs   []error
}{
	{exitUnknown, []error{client.ErrOutcomeUnknown}},
	{exitLost, []error{client.ErrLost}},
	{exitDenied, []error{client.ErrNoAuth, client.ErrAuthFailed}},
	{exitBadData, []error{
		configwatch.ErrInvalid, client.ErrTooLarge, counter.ErrMalformed, counter.ErrOverflow, queue.ErrMalformed,
		schedule.ErrMalformed,
	}},
	{exitUsage, []error{client.ErrInvalidPath, client.ErrInvalidConnectString, client.ErrBadArguments}},
	{exitConflict, []error{
		lock.ErrIncompatible, lock.ErrLimitMismatch, client.ErrBadVersion, client.ErrNodeExists, client.ErrNotEmpty, naming.ErrTaken,
	}},
	{exitUnavailable, []error{client.ErrConnectionLost}}, // a holder that was seen before may have left
	{exitBusy, []error{lock.ErrHeld, queue.ErrFull}},
	{exitNotFound, []error{client.ErrNoNode, election.ErrNoLeader, queue.ErrNotFound, schedule.ErrNotFailing, fs.ErrNotExist}},
	{exitUnavailable, []error{client.ErrNotZooKeeper, client.ErrSessionExpired, context.DeadlineExceeded}},
}

// An exitError chooses the exit status. With no text, nothing is printed.
type exitError struct {
	status int
	text   string
}

func (e *exitError) Error() string { return e.text }

func exitf(status int, format string, args ...any) error {
	return &exitError{status, fmt.Sprintf(format, args...)}
}

func usagef(format string, args ...any) error { return exitf(exitUsage, format, args...) }

// errorLine makes one line of an error, and names flags where the library's advice names options.
var errorLine = strings.NewReplacer("\n", "; ",
	"WithSASL", "--sasl or --kerberos", "WithDigestAuth", "--auth", "WithServicePrincipal", "--kerberos-service")

// A mistyped command line can make the flag parser quote a credential.
var quotedAuth = regexp.MustCompile(`(-(?:auth|sasl)[= ]).*`)

func statusOf(err error) int {
	if err == nil {
		return 0
	}
	if chosen := new(exitError); errors.As(err, &chosen) {
		return chosen.status
	}
	for _, cause := range causes {
		if errs.IsAny(err, cause.errs...) {
			return cause.status
		}
	}
	return exitFailure
}

// commandLineError is for a command line that cobra has refused.
func commandLineError(command string, err error) error {
	return usagef("%s; see %q", quotedAuth.ReplaceAllString(err.Error(), "${1}…"), command+" --help")
}
