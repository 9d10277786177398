package main

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/lock"
)

// A lockSummary is a row of "lock list".
type lockSummary struct {
	Path      string      `json:"path"`
	Kind      lockKind    `json:"kind"`
	Key       *string     `json:"key,omitempty"`
	KeyBinary []byte      `json:"key_base64,omitempty"`
	KeyStart  string      `json:"key_start,omitempty"`
	Holders   []contender `json:"holders"`
	Waiters   int         `json:"waiters"`
}

func summaryOf(s site, found []lock.Contender) lockSummary {
	summary := lockSummary{Path: s.path, Kind: s.kind, Holders: []contender{}}
	for _, f := range found {
		if f.Holds {
			summary.Holders = append(summary.Holders, contenderOf(f))
		} else {
			summary.Waiters++
		}
	}
	if s.kind == kindMutex { // nothing marks one as keyed, but any is the lock of its key under its parent
		if key, whole := znodes.KeyOf(s.path); whole {
			p := payloadOf([]byte(key))
			summary.Key, summary.KeyBinary = p.Text, p.Binary
		} else {
			summary.KeyStart = key
		}
	}
	return summary
}

func (lockSummary) header() []string {
	return []string{"PATH", "KEY", "KIND", "HOLDERS", "WAITERS", "AGE", "HOST", "PID", "LABEL"}
}

// cells describes the oldest holder.
func (s lockSummary) cells() []string {
	holders, who := fmt.Sprint(len(s.Holders)), make([]string, 4)
	if len(s.Holders) > 0 {
		h := s.Holders[0]
		who = []string{formatAge(h.Age), h.Host, unlessZero(h.PID), shorten(h.Label)}
	}
	if slices.ContainsFunc(s.Holders, func(c contender) bool { return c.Revoked }) {
		holders += ",revoked"
	}
	return append([]string{s.Path, s.keyCell(), string(s.Kind), holders, fmt.Sprint(s.Waiters)}, who...)
}

func (s lockSummary) keyCell() string {
	switch {
	case s.KeyStart != "":
		return s.KeyStart + "…"
	case s.Key == nil:
		return string(s.KeyBinary)
	case *s.Key == path.Base(s.Path): // it may well be a plain mutex, and PATH says as much
		return ""
	case strings.TrimSpace(*s.Key) != *s.Key, *s.Key == "":
		return `"` + *s.Key + `"`
	}
	return *s.Key
}
