package oteldocent

import (
	"fmt"
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"

	"github.com/zkdocent/docent/client"
)

// maxNames bounds the time series of a program that makes names of its keys.
const maxNames = 100

// A source is the recipe that an event comes from.
type source struct {
	recipe client.Recipe
	name   string
}

func (s source) attributes() []attribute.KeyValue {
	attrs := []attribute.KeyValue{recipeKey.String(exportable(string(s.recipe)))}
	if s.name != "" {
		attrs = append(attrs, nameKey.String(exportable(s.name)))
	}
	return attrs
}

// sources has those that a hook has seen. It forgets none, so that a hold's grant and its end
// are counted in the same series.
type sources struct {
	mu      sync.Mutex // clients can share a hook
	names   map[string]bool
	started map[source]bool

	complaint sync.Once
}

func newSources() *sources {
	return &sources{names: make(map[string]bool), started: make(map[source]bool)}
}

// of returns an event's source as metrics show it.
func (s *sources) of(e client.Event) source {
	if e.Name != "" && !s.admit(e.Name) {
		s.complaint.Do(func() {
			otel.Handle(fmt.Errorf("oteldocent: recipes have more than %d names, so metrics show the rest as %q", maxNames, other))
		})
		e.Name = other
	}
	return source{recipeLabel(e.Recipe), e.Name}
}

func (s *sources) admit(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.names) < maxNames {
		s.names[name] = true
	}
	return s.names[name]
}

// start reports whether this is the first call for the source.
func (s *sources) start(from source) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := !s.started[from]
	s.started[from] = true
	return first
}
