package wire

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// playLink has endless callers read replies of one size over a link. It returns the share
// of the link that they use once it has settled, and the longest that a request has waited.
func playLink(timeout, roundTrip time.Duration, bytesPerSecond, replySize int) (used float64, longest time.Duration) {
	const seconds = 10
	w := newWindow(timeout, ReplySizes{})
	start := w.movedAt
	now, busyUntil, call := start, start, &Call{size: 30, read: dataRead}
	crossing := time.Duration(replySize) * time.Second / time.Duration(bytesPerSecond)
	var arrivals []time.Time
	for now.Sub(start) < 2*seconds*time.Second {
		settled := now.Sub(start) >= seconds*time.Second
		for w.admits([]*Call{call}, Ordinary, now) {
			w.sent(call)
			busyUntil = latest(busyUntil, now.Add(roundTrip)).Add(crossing)
			arrivals = append(arrivals, busyUntil)
			if settled {
				longest = max(longest, busyUntil.Sub(now))
			}
		}
		now, arrivals = arrivals[0], arrivals[1:]
		w.answered(call, replySize, now)
		if settled {
			used += crossing.Seconds() / seconds
		}
	}
	return used, longest
}

func TestWindowKeepsALinkFullAndItsDelayShort(t *testing.T) {
	const megabit = 125_000
	for _, timeout := range []time.Duration{10 * time.Second, 30 * time.Second} {
		for _, roundTrip := range []time.Duration{time.Millisecond, timeout / 100} {
			for _, speed := range []int{megabit, 10 * megabit, 400 * megabit} {
				for _, replySize := range []int{10_000, 100_000} {
					used, longest := playLink(timeout, roundTrip, speed, replySize)
					crossing := time.Duration(replySize) * time.Second / time.Duration(speed)
					link := []any{"T %v, round trip %v, %d B/s, replies of %d", timeout, roundTrip, speed, replySize}
					assert.Greater(t, used, 0.85, link...)
					assert.Less(t, longest, timeout/8+crossing, link...)
				}
			}
		}
	}
}
