package main

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/lock"
)

func TestStatusOfAWaitThatRanOut(t *testing.T) {
	t.Parallel()
	const gaveUp = "gave up waiting for the holder"
	for _, test := range []struct {
		causes []error
		status int
	}{
		{[]error{context.DeadlineExceeded}, exitBusy},
		{[]error{context.DeadlineExceeded, lock.ErrHeld}, exitBusy},
		{[]error{context.DeadlineExceeded, client.ErrConnectionLost}, exitUnavailable},
		{[]error{context.DeadlineExceeded, client.ErrConnectionLost, lock.ErrHeld}, exitUnavailable},
	} {
		a := app{quiet: true}
		err := a.await(t.Context(), waitLimit{},
			func(context.Context) string { return "the holder" },
			func(context.Context) error { return errors.Join(test.causes...) })
		assert.Equal(t, test.status, statusOf(err), test.causes)
		assert.Equal(t, test.status == exitBusy, err.Error() == gaveUp, err)
	}
}
