package election

import (
	"context"
	"errors"
)

var errIDRevoked = errors.New("there is a leader, but a request to revoke its lock has overwritten its id")

// Leader returns the leader's id, or fails with [ErrNoLeader]. It sees every change
// that finished before the call, but a leader that has crashed is named until its
// session expires. If a revocation by or of a Curator process has overwritten the id,
// Leader fails with another error.
func (e *Election) Leader(ctx context.Context) (string, error) {
	leader, err := e.line.Front(ctx)
	switch {
	case err != nil:
	case leader == nil:
		err = ErrNoLeader
	case leader.Overwritten:
		err = errIDRevoked
	default:
		return string(leader.Data), nil
	}
	return "", e.fail("find the leader of", err)
}

// A Candidate leads, or stands in line to.
type Candidate struct {
	ID    string // another process chose it, so escape it before you print it
	Token int64  // that its term has, or will have
}

// Candidates returns the leader and then its successors, in order. An id that a
// revocation has overwritten is empty.
//
// Like [Election.Leader], it waits while its server has no quorum.
func (e *Election) Candidates(ctx context.Context) ([]Candidate, error) {
	contenders, err := e.line.Contenders(ctx)
	if err != nil {
		return nil, err
	}
	candidates := make([]Candidate, len(contenders))
	for i, c := range contenders {
		candidates[i] = Candidate{Token: c.Token}
		if !c.Overwritten {
			candidates[i].ID = string(c.Data)
		}
	}
	return candidates, nil
}
