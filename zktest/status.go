package zktest

import (
	"context"

	"github.com/zkdocent/docent/internal/fourletter"
)

func (s *Server) status() fourletter.Server {
	return fourletter.Server{Addr: s.Addr(), TLS: s.ensemble.TLSConfig()}
}

func (s *Server) role(ctx context.Context) fourletter.Role { return s.status().Role(ctx) }

// Watches returns the number of watches, on data and on children, that the server holds.
func (s *Server) Watches(ctx context.Context) (int, error) {
	n, err := s.status().Watches(ctx)
	return n, s.failed("count the watches of", err)
}
