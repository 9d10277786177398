package combine

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/zkdocent/docent/internal/session"
)

func TestARefusedCallDoesNotGetAnothersError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errRefused, errWrite, start := errors.New("refused"), errors.New("write"), make(chan struct{})
		w := NewWriter(session.Handle{}, func(_ context.Context, round *Round[error]) (err error) {
			<-start
			round.Gather(func(refusal error) error {
				if refusal == nil {
					err = errWrite
				}
				return refusal
			})
			round.Failed(err)
			return err
		})
		go func() { assert.Equal(t, errRefused, w.Do(t.Context(), errRefused)) }()
		go func() { assert.Equal(t, errWrite, w.Do(t.Context(), nil)) }()
		synctest.Wait()
		close(start)
		synctest.Wait()
		assert.Zero(t, w.Waiting())
	})
}
