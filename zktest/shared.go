package zktest

import (
	"context"
	"sync"
	"time"
)

// sharedServer is never closed: it ends with the test binary. A standalone server
// runs no goroutine here, and this reference keeps its pipes and ports from the collector.
var sharedServer = sync.OnceValues(func() (*Ensemble, error) {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	return StartEnsemble(ctx, 1, WithTickTime(100*time.Millisecond))
})
