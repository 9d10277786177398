package session

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
)

// A server is one entry of the connect string.
type server struct {
	name, host, port string
	addresses        []string // from the last lookup that succeeded
	lookingUp        bool     // no further lookup is to be started
	lookupErr        error    // of the last lookup
}

// An endpoint is one address of a server.
type endpoint struct {
	host    string // the server's, by which TLS verifies it
	address string
}

// A resolver keeps the addresses of the servers. Lookups run in the background and are
// never cut short, so a slow or failing DNS delays no connection to an address that is known.
// It belongs to the supervisor's goroutine.
//
// The order starts random, to spread clients over the servers. When a connection ends, the supervisor
// moves its address to the back, or to the front if the server was not at fault.
type resolver struct {
	servers []*server
	results chan lookup // has room for one of each server, so nobody need be waiting
	start   func(func(context.Context))
}

type lookup struct {
	server *server
	ips    []string
	err    error
}

// newResolver does no lookups. The start function runs work in the background until the client is closed.
func newResolver(config *Config, start func(func(context.Context))) *resolver {
	r := &resolver{results: make(chan lookup, len(config.Servers)), start: start}
	for _, name := range config.Servers {
		s := &server{name: name}
		s.host, s.port, _ = net.SplitHostPort(name) // It has been parsed before.
		if _, err := netip.ParseAddr(s.host); err == nil || config.Dial != nil {
			s.addresses, s.lookingUp = []string{name}, true // There is nothing to look up, so this stays true for ever.
		}
		r.servers = append(r.servers, s)
	}
	shuffle(r.servers)
	return r
}

func shuffle[T any](s []T) { rand.Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] }) }

// refresh takes in the lookups that have finished, and starts one for each name that has none under way.
func (r *resolver) refresh() {
	for len(r.results) > 0 {
		(<-r.results).apply()
	}
	for _, s := range r.servers {
		if !s.lookingUp {
			s.lookingUp = true
			r.start(func(ctx context.Context) {
				ips, err := net.DefaultResolver.LookupHost(ctx, s.host)
				r.results <- lookup{s, ips, err}
			})
		}
	}
}

func (l lookup) apply() {
	s := l.server
	s.lookingUp, s.lookupErr = false, l.err
	if l.err != nil {
		return
	}
	var found []string
	for _, ip := range l.ips {
		found = append(found, net.JoinHostPort(ip, s.port))
	}
	shuffle(found)
	// The known addresses keep their order, which says which of them have failed. New ones go before them.
	slices.SortStableFunc(found, func(a, b string) int {
		return cmp.Compare(slices.Index(s.addresses, a), slices.Index(s.addresses, b))
	})
	s.addresses = found
}

// An end is the first or the last place in the order in which addresses are tried.
type end bool

const (
	toFront end = true
	toBack  end = false
)

// move puts an address at one end of its server's, and that server at the same end of all.
func (r *resolver) move(address string, to end) {
	i := slices.IndexFunc(r.servers, func(s *server) bool { return slices.Contains(s.addresses, address) })
	if i < 0 {
		return
	}
	s := r.servers[i]
	s.addresses = moveTo(to, s.addresses, slices.Index(s.addresses, address))
	r.servers = moveTo(to, r.servers, i)
}

func moveTo[T any](to end, list []T, i int) []T {
	if to == toFront {
		return slices.Concat(list[i:i+1], list[:i], list[i+1:])
	}
	return slices.Concat(list[:i], list[i+1:], list[i:i+1])
}
