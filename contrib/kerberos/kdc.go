package kerberos

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/messages"
)

const (
	kdcTimeout   = 15 * time.Second // for one request, to all KDCs of a realm
	kdcHeadStart = time.Second      // before the next KDC is asked too
	maxReplySize = 1 << 20
)

// askKDC sends a request to the KDCs of a realm, and decodes the first answer. The client of
// gokrb5 is not used for this, because nothing can interrupt it, and its errors have no codes.
func askKDC(ctx context.Context, conf config, realm string, request interface{ Marshal() ([]byte, error) }, reply interface{ Unmarshal([]byte) error }) error {
	ctx, cancel := context.WithTimeout(ctx, kdcTimeout)
	defer cancel()
	addresses, err := conf.kdcsOf(ctx, realm, net.DefaultResolver.LookupSRV)
	if err != nil {
		return err
	}
	message, err := request.Marshal()
	if err != nil {
		return err
	}
	answer, err := firstAnswer(ctx, addresses, message)
	if err != nil {
		return fmt.Errorf("no KDC of %s answers over TCP: %w", realm, err)
	}
	if refusal, ok := asRefusal(answer); ok {
		return explain(refusal)
	}
	return reply.Unmarshal(answer)
}

func asRefusal(answer []byte) (refusal messages.KRBError, ok bool) {
	err := refusal.Unmarshal(answer)
	return refusal, err == nil
}

// firstAnswer asks the addresses in order. It goes on to the next when one fails or is slow,
// and keeps listening to the slow one.
func firstAnswer(ctx context.Context, addresses []string, message []byte) ([]byte, error) {
	type result struct {
		answer []byte
		err    error
	}
	var requests sync.WaitGroup
	defer requests.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	results := make(chan result, len(addresses))
	var failures []string
	asked := 0
	for len(failures) < len(addresses) {
		var slow <-chan time.Time
		if asked < len(addresses) {
			address := addresses[asked]
			requests.Go(func() {
				answer, err := send(ctx, address, message)
				if err != nil {
					err = fmt.Errorf("%s: %w", address, err)
				}
				results <- result{answer, err}
			})
			asked, slow = asked+1, time.After(kdcHeadStart)
		}
		select {
		case r := <-results:
			if r.err == nil {
				return r.answer, nil
			}
			failures = append(failures, r.err.Error())
		case <-slow:
		}
	}
	return nil, errors.New(strings.Join(failures, "; "))
}

// send exchanges one message with a KDC, each way with its length in front.
func send(ctx context.Context, address string, message []byte) ([]byte, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()

	if _, err := conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(message))), message...)); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxReplySize {
		return nil, errors.New("it is not a KDC")
	}
	answer := make([]byte, size)
	if _, err := io.ReadFull(conn, answer); err != nil {
		return nil, err
	}
	if refusal, ok := asRefusal(answer); ok && refusal.ErrorCode == errorcode.KDC_ERR_SVC_UNAVAILABLE {
		return nil, refusal // another KDC may serve
	}
	return answer, nil
}
