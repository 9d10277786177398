package conformance

import (
	"io"
	"net"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func TestMemoryAndAProxyAnswerFourLetterWordsAsZooKeeperDoes(t *testing.T) {
	server := zktest.NewEnsemble(t, 1).ConnectString()
	// This leaves out what depends on the build of a server, and on the traffic that it has had.
	varying := regexp.MustCompile(`(?m)^(Zookeeper version|Latency.*|Received|Sent|Connections|Outstanding|Zxid): .+$`)
	for name, addr := range map[string]string{
		"memory": zktest.NewMemory(t).ConnectString(),
		"proxy":  zktest.NewProxy(t, server).ConnectString(),
	} {
		t.Run(name, func(t *testing.T) {
			for _, word := range []string{"ruok", "isro", "srvr", "none"} {
				want := varying.ReplaceAllString(say(t, server, word), "$1")
				got := varying.ReplaceAllString(say(t, addr, word), "$1")
				assert.Equal(t, want, got, word)
			}
			const environment = `^Environment:\nzookeeper\.version=3\.\d+\.\d+-.*, built on .*\n`
			assert.Regexp(t, environment, say(t, server, "envi"))
			assert.Regexp(t, environment, say(t, addr, "envi"))
		})
	}
}

func say(t *testing.T, addr, word string) string {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(testkit.Patience)))
	_, err = io.WriteString(conn, word)
	require.NoError(t, err)
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	return string(answer)
}
