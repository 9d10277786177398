package naming

import (
	"time"
)

// maxMisses is how many deadlines in a row an instance may miss.
const maxMisses = 3

// A responsiveness is how an instance has dealt with a Transport's requests.
type responsiveness struct {
	answered time.Time     // the last answer,
	took     time.Duration // and how long it took
	missed   time.Time     // when the last request since then began that ran out of time
	misses   int           // those since then that were the instance's fault
}

func (s *Service) reportAnswer(picked Candidate, began time.Time) {
	c := s.entryFor(picked.Instance())
	if c == nil {
		return
	}
	s.responses.Lock()
	defer s.responses.Unlock()
	s.endDrought(picked)
	if c.silent() {
		c.rest(0)
	}
	c.responsiveness = responsiveness{answered: time.Now(), took: time.Since(began)}
}

// reportMiss notes a request that ran out of time. That counts against the
// instance only if another has meanwhile answered in less time; otherwise the
// caller may just be impatient.
func (s *Service) reportMiss(picked Candidate, began time.Time, waited time.Duration) {
	c, all := s.entryFor(picked.Instance()), s.available.Load()
	if c == nil {
		return
	}
	s.responses.Lock()
	defer s.responses.Unlock()
	s.extendDrought(picked, began, waited)
	since := began
	if !c.missed.IsZero() && c.missed.Before(began) { // a lone caller gets its answers between its misses
		since = c.missed
	}
	c.missed = began
	if !all.any(func(other *entry) bool {
		return other.health != c.health && other.answered.After(since) && other.took < waited
	}) {
		return
	}
	// A caller whose requests are slower than others' can still mislead, so half of the fleet always stays.
	out := 1
	for other := range all.values {
		if other.health != c.health && other.silent() {
			out++
		}
	}
	c.misses++
	if c.misses >= maxMisses && out <= all.len()/2 {
		c.rest(s.options.cooldown)
	}
}

// silent reports whether the instance rests for its misses. It needs Service.responses.
func (h *health) silent() bool { return h.misses >= maxMisses && h.resting() }
