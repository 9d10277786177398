package client_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

// useDNS makes every name resolve to loopback, after a call of hook that may fail the lookup.
// The test must call it first and run alone, since this replaces the resolver of the process.
func useDNS(t *testing.T, hook func(context.Context) error) {
	former := net.DefaultResolver
	t.Cleanup(func() { net.DefaultResolver = former })
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		if err := hook(ctx); err != nil {
			return nil, err
		}
		near, far := net.Pipe()
		go answerDNS(far)
		return near, nil
	}}
}

func answerDNS(conn net.Conn) {
	defer conn.Close()
	var size uint16
	if binary.Read(conn, binary.BigEndian, &size) != nil {
		return
	}
	query := make([]byte, size)
	_, _ = io.ReadFull(conn, query)
	const header, typeA = 12, 1
	question := query[header : header+bytes.IndexByte(query[header:], 0)+5]
	reply := slices.Concat(query[:2], []byte{0x85, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}, question)
	if question[len(question)-3] == typeA {
		reply[7] = 1 // one answer: the name of the question, for a minute, is 127.0.0.1
		reply = append(reply, 0xc0, header, 0, typeA, 0, 1, 0, 0, 0, 60, 0, 4, 127, 0, 0, 1)
	}
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
}

func byName(proxy *zktest.Proxy) string {
	return strings.Replace(proxy.ConnectString(), "127.0.0.1", "zk.test", 1)
}

func TestKnownAddressIsTriedWhileDNSIsDown(t *testing.T) {
	for name, outage := range map[string]func(context.Context) error{
		"failing": func(context.Context) error { return errors.New("no route") },
		"silent":  func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
	} {
		t.Run(name, func(t *testing.T) {
			var down atomic.Bool
			useDNS(t, func(ctx context.Context) error {
				if down.Load() {
					return outage(ctx)
				}
				return nil
			})
			proxy := zktest.NewProxy(t, zktest.Chroot(t))
			first := session(t, zktest.Connect(t, byName(proxy)))
			down.Store(true)
			for range 2 {
				proxy.Cut()
				require.NoError(t, first.Sync(testkit.Context(t), "/"))
			}
		})
	}
}

func TestSlowLookupIsAllowedToFinish(t *testing.T) {
	var cutShort atomic.Bool
	useDNS(t, func(ctx context.Context) error {
		select {
		case <-time.After(1200 * time.Millisecond):
		case <-ctx.Done():
			cutShort.Store(true)
		}
		return ctx.Err()
	})
	zktest.Connect(t, byName(zktest.NewProxy(t, zktest.Chroot(t))))
	require.False(t, cutShort.Load())
}
