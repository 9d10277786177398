package main

import (
	"path"
	"regexp"
	"slices"

	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/syntax"
)

type lockKind string

const (
	kindMutex     lockKind = "mutex"
	kindRWLock    lockKind = "rwlock"
	kindSemaphore lockKind = "semaphore"
	kindElection  lockKind = "election"
	kindSchedule  lockKind = "schedule"
)

// A site is a path whose children's names show that a recipe is in use.
type site struct {
	path    string
	kind    lockKind
	tickets []*znode // a semaphore's are its permits
	gate    []*znode // the tickets at a semaphore's inner mutex
}

// sitesIn returns the sites in the order of the tree. An election that shares its path
// with a lock is a site of its own, since neither excludes the other.
func sitesIn(tree *znode) (sites []site) {
	gates := make(map[string]bool) // a semaphore's inner mutex is a part of it
	for n := range tree.all {
		locks, election := site{path: n.path, kind: kindMutex}, site{path: n.path, kind: kindElection}
		schedule := site{path: n.path, kind: kindSchedule}
		for _, child := range n.children {
			switch kind := ticketKind(child.path); kind {
			case "", znodes.KindLease:
			case znodes.KindLatch:
				election.tickets = append(election.tickets, child)
			case znodes.KindSchedule:
				schedule.tickets = append(schedule.tickets, child)
			default:
				locks.tickets = append(locks.tickets, child)
				if kind != znodes.KindLock && kind != znodes.KindKazooLock {
					locks.kind = kindRWLock
				}
			}
		}
		if len(locks.tickets) > 0 && !gates[n.path] {
			sites = append(sites, locks)
		}
		if len(election.tickets) > 0 {
			sites = append(sites, election)
		}
		if len(schedule.tickets) > 0 {
			sites = append(sites, schedule)
		}
		if i := slices.IndexFunc(n.children, hasPermits); i >= 0 {
			gate := &znode{path: syntax.Child(n.path, znodes.GateDir)}
			if j := slices.IndexFunc(n.children, func(c *znode) bool { return c.path == gate.path }); j >= 0 {
				gate = n.children[j] // it sorts after the permits, so it was listed after them
			}
			gates[gate.path] = true
			if gate.err == nil { // else a permit may be a waiter's
				sites = append(sites, site{n.path, kindSemaphore, ticketsOf(n.children[i]), ticketsOf(gate)})
			}
		}
	}
	return sites
}

func ticketsOf(n *znode) []*znode {
	return slices.DeleteFunc(slices.Clone(n.children), func(child *znode) bool { return ticketKind(child.path) == "" })
}

// ParseTicket knows only the kinds that other clients share.
var scheduleTicket = regexp.MustCompile(`^_c_.+-` + string(znodes.KindSchedule) + `\d{10}$`)

// ticketKind is empty for a node that is no ticket.
func ticketKind(node string) znodes.Kind {
	if scheduleTicket.MatchString(path.Base(node)) {
		return znodes.KindSchedule
	}
	ticket, _ := znodes.ParseTicket(path.Base(node))
	return ticket.Kind
}

func hasPermits(n *znode) bool {
	return path.Base(n.path) == znodes.PermitsDir &&
		slices.ContainsFunc(n.children, func(child *znode) bool { return ticketKind(child.path) == znodes.KindLease })
}
