package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/syntax"
	"github.com/zkdocent/docent/zktest"
)

// staleCount is how many stale addresses a client has, unless it knows one server only.
const staleCount = 3

func (r *run) connect(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	connect := r.cluster.ConnectString() + r.chroot
	r.operator, err = client.Connect(ctx, connect, client.WithSessionTimeout(2*r.timeout), client.WithLogger(r.log.With("client", "operator")))
	if err != nil {
		return err
	}
	for id := range patientMember + 1 {
		m, err := r.join(ctx, connect, memberTimeout(id, r.timeout), staleCount)
		if err != nil {
			return err
		}
		r.members = append(r.members, m)
	}
	addrs, chroot, err := syntax.ParseConnectString(connect)
	if err != nil {
		return err
	}
	for _, addr := range addrs {
		m, err := r.join(ctx, addr+chroot, r.timeout, 0)
		if err != nil {
			return err
		}
		r.hermits = append(r.hermits, m)
	}
	timeout := keeperTimeout(r.timeout)
	for range keeperFaultKinds {
		m, err := r.join(ctx, connect, timeout, staleCount)
		if err != nil {
			return err
		}
		m.stale.silent.Store(true) // for good, since G2 says that this costs no hold
		r.keepers = append(r.keepers, m)
	}
	for _, addr := range addrs {
		m, err := r.join(ctx, addr+chroot, timeout, 0)
		if err != nil {
			return err
		}
		r.gauges = append(r.gauges, newGauge(m, addr, timeout/50)) // the longest round trip for G2
	}
	return r.createBulkNode(ctx)
}

func (r *run) join(ctx context.Context, connect string, timeout time.Duration, stale int) (m *member, err error) {
	m = &member{id: len(r.everyone), calls: make(map[context.Context]context.CancelFunc)}
	if m.proxy, err = zktest.StartProxy(connect); err != nil {
		return nil, err
	}
	if err = m.stale.listen(stale); err == nil {
		connect = strings.Join(slices.Concat(m.stale.addrs, []string{m.proxy.ConnectString()}), ",")
		m.Client, err = client.Connect(ctx, connect, client.WithSessionTimeout(timeout), client.WithLogger(r.log.With("client", m.id)))
	}
	if err != nil {
		m.closePorts()
		return nil, err
	}
	r.everyone = append(r.everyone, m)
	return m, nil
}

func (m *member) closePorts() {
	m.proxy.Close()
	m.stale.close()
}

func (r *run) disconnect() {
	for _, m := range r.everyone {
		m.Close()
		m.closePorts()
	}
	if r.operator != nil {
		r.operator.Close()
	}
}
