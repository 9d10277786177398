package wire

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const testTimeout = 4 * time.Second

var epoch = time.Unix(1_000_000, 0)

func at(ms int) time.Time { return epoch.Add(time.Duration(ms) * time.Millisecond) }

func (p *proof) exchange(sent, answered int, write bool) {
	e := p.send(at(sent))
	p.answer(e, at(answered))
	if write {
		p.commit(e)
	}
}

func TestProofNeedsTwoWritesInTurnAfterTheGap(t *testing.T) {
	p := proof{timeout: testTimeout, aged: at(0)}
	p.exchange(10, 20, true)
	assert.Zero(t, p.heard, "one write")
	p.exchange(20, 30, true)
	assert.Equal(t, at(0), p.heard, "the handshake needs no gap")

	p.exchange(500, 510, false)
	p.exchange(1500, 1501, true)
	p.exchange(1501, 1502, true)
	assert.Equal(t, at(20), p.heard, "the ping was answered less than T/4 before")

	first, second := p.send(at(1510)), p.send(at(1511))
	p.commit(first)
	p.commit(second)
	assert.Equal(t, at(20), p.heard, "the second write did not wait for the first")
	p.exchange(1520, 1530, true)
	assert.Equal(t, at(500), p.heard)
}

// The proof keeps a sample in constant space. It must never claim more than the
// rule gives when applied to the whole history.
func TestProofNeverExceedsTheRule(t *testing.T) {
	type request struct {
		sent, answered time.Time
		write          bool
		evidence       evidence
	}
	random := rand.New(rand.NewPCG(1, 2))
	p := proof{timeout: testTimeout, aged: epoch}
	var flying, history []request
	lastWriteAnsweredBy := func(limit time.Time) (sent time.Time) {
		for _, r := range history {
			if r.write && !r.answered.After(limit) {
				sent = r.sent
			}
		}
		return sent
	}
	now := epoch
	for range 3000 {
		now = now.Add(time.Duration(1+random.IntN(80)) * time.Millisecond)
		if len(flying) == 0 || random.IntN(5) < 2 {
			flying = append(flying, request{sent: now, write: random.IntN(3) == 0, evidence: p.send(now)})
			continue
		}
		r := flying[0]
		r.answered = now
		flying, history = flying[1:], append(history, r)
		p.answer(r.evidence, now)
		if !r.write || !p.commit(r.evidence) {
			continue
		}
		first, allowed := lastWriteAnsweredBy(r.sent), epoch
		require.False(t, first.IsZero())
		for _, old := range history {
			if first.Sub(old.answered) >= testTimeout/4 {
				allowed = old.sent
			}
		}
		require.False(t, p.heard.After(allowed))
		require.LessOrEqual(t, len(p.recent), 64)
	}
	assert.Less(t, now.Sub(p.heard), testTimeout, "it keeps up")
}
