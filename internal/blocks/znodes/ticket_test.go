package znodes

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
)

func TestParseTicket(t *testing.T) {
	for _, want := range []Ticket{
		{"_c_0a-lock-0000000007", KindLock, 7},
		{"lock-2147483647", KindLock, 2147483647},
		{"x-lock--2147483648", KindLock, -2147483648},
		{"x-lock--000000005", KindLock, -5},
		{"_c_0a-__WRIT__0000000001", KindWrite, 1},
		{"0a__lock__-000000001", KindKazooLock, -1},
		{"0a__rlock__0000000002", KindKazooRead, 2},
	} {
		got, ok := ParseTicket(want.Name)
		assert.True(t, ok)
		assert.Equal(t, want, got)
	}
	for _, name := range []string{"", "0", "zzz", "lock-", "lock-7", "lock-000000007", "lock-00000000007", "lock-0000000007x", "qn-0000000007"} {
		_, ok := ParseTicket(name)
		assert.False(t, ok, name)
	}
}

func FuzzTicketName(f *testing.F) {
	f.Add("_c_0a-", uint8(0), int32(7))
	f.Add("lock-0000000001", uint8(3), int32(-5))
	f.Fuzz(func(t *testing.T, prefix string, pick uint8, number int32) {
		kind := wellKnownKinds[int(pick)%len(wellKnownKinds)]
		name := fmt.Sprintf("%s%s%010d", prefix, kind, number)
		got, ok := ParseTicket(name)
		require.True(t, ok)
		require.Equal(t, Ticket{name, kind, int64(number)}, got)

		if got, ok := ParseTicket(prefix); ok {
			require.Contains(t, prefix, got.Kind)
		}
	})
}

func TestTheIDOfATicketIsNoPartOfItsKind(t *testing.T) {
	rule := Rule{Takes: "job-", Shared: []Kind{"db-job-"}}
	contenders := rule.Contenders([]client.Entry{{Path: "/l/_c_01234567-89ab-8def-8123-4567890123db-job-0000000001"}})
	require.Len(t, contenders, 1)
	assert.Equal(t, rule.Takes, contenders[0].Kind)
}
