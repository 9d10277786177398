package naming

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/zkdocent/docent/naming/internal/balancer"
)

// A balancedService is a Service as the balancer of a Transport sees it.
type balancedService struct{ *Service }

func (s balancedService) AwaitLoad(ctx context.Context) error { return s.directory.awaitLoad(ctx) }
func (s balancedService) HasInstances() bool                  { return s.available.Load().len() > 0 }
func (s balancedService) Problem() error                      { return cmp.Or(s.Snapshot().Problems...) }

func (s balancedService) Pick(req *http.Request, tried []string) (balancer.Target, error) {
	call := Call{Key: keyOf(req.Context()), scheme: req.URL.Scheme}
	copy(call.tried[:], tried)
	picked, err := s.pick(call)
	return target{s.Service, picked}, err
}

// A target passes what the balancer has seen of an instance on to its service.
type target struct {
	service *Service
	picked  Candidate
}

func (t target) Instance() balancer.Instance {
	in := &t.picked.entry.Instance
	return balancer.Instance{ID: in.ID, Address: in.Address, Path: in.Path, Port: in.Port, TLSPort: in.TLSPort}
}

func (t target) Answered(began time.Time) { t.service.reportAnswer(t.picked, began) }
func (t target) Failed()                  { t.service.ReportFailure(t.picked.Instance()) }

func (t target) Missed(began time.Time, waited time.Duration) {
	t.service.reportMiss(t.picked, began, waited)
}
