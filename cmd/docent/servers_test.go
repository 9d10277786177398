//go:build (linux || darwin) && peers

package main

import (
	"crypto/x509"
	"encoding/pem"
	"testing"

	"github.com/zkdocent/docent/internal/test/testkit"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/zktest"
)

func TestTLS(t *testing.T) {
	s := newShell(t)
	ensemble := zktest.NewEnsemble(t, 1, zktest.WithTLS())
	pair := ensemble.TLSConfig().Certificates[0]
	keyDER, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	require.NoError(t, err)
	cert := writeFile(t, "cert", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})))
	key := writeFile(t, "key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})))

	s = s.withEnv("DOCENT_SERVERS="+ensemble.ConnectString(), "DOCENT_TLS_CERT="+cert, "DOCENT_TLS_KEY="+key)
	assert.Equal(t, "1\n", s.ok("counter", "add", "/n", "--tls-ca", cert))
	assert.Equal(t, "standalone", s.health(0, "--tls-ca", cert).Servers[0].Role)
	assert.Contains(t, s.health(exitUnavailable, "--tls-ca", cert, "--tls-server-name", "other.test").Servers[0].Problem, "not other.test")
	plain := s.withEnv("DOCENT_TLS_CERT=", "DOCENT_TLS_KEY=").health(exitUnavailable)
	assert.Equal(t, unreachable, plain.Status)
	assert.Contains(t, plain.Servers[0].Problem, "may expect TLS")
	assert.Contains(t, s.fails(exitUnavailable, "counter", "get", "/n"), "certificate")
	assert.Contains(t, s.fails(exitUnavailable, "counter", "get", "/n", "--tls-ca", cert, "--tls-server-name", "other.test"), "not other.test")
}

func TestSASL(t *testing.T) {
	const login = "ann:hunter:2"
	s := newShell(t).withEnv("DOCENT_SERVERS=" + zktest.NewEnsemble(t, 1, zktest.WithSASLUser("ann", "hunter:2")).ConnectString())
	assert.Equal(t, "1\n", s.ok("counter", "add", "/n", "--sasl", login, "--private"))
	s.withEnv("DOCENT_SASL=ann:wrong").ok("counter", "get", "/n", "--sasl-file", writeFile(t, "sasl", "\ufeff"+login+"\r\n"))
	assert.Contains(t, s.fails(exitDenied, "counter", "get", "/n"), "--sasl")
	s.health(0, "--sasl", login)
	assert.Contains(t, s.health(exitDenied).Servers[0].Problem, "--sasl")
	assert.NotContains(t, s.health(exitDenied, "--sasl", "ann:hunter").Servers[0].Problem, "hunter")

	for _, text := range []string{
		s.withEnv("DOCENT_SASL="+login).ok("lock", "run", "/l", "--", "env"),
		s.fails(exitDenied, "counter", "get", "/n", "--sasl", "ann:hunter"),
		s.fails(exitUsage, "counter", "get", "/n", "--sasl", "hunter"),
		s.fails(exitUsage, "counter", "get", "/n", "--sasl-file", login),
		s.fails(exitUsage, "counter", "get", "/n", "-sasl="+login),
		s.fails(exitUsage, "counter", "get", "/n", "--timeout", "--sasl="+login),
		s.fails(exitUsage, "counter", "get", "/n", "--sasl", login, "--kerberos"),
	} {
		assert.NotContains(t, text, "hunter")
	}
}

func TestHealthAsServersFail(t *testing.T) {
	s := newShell(t)
	ensemble := zktest.NewEnsemble(t, 3)
	s = s.withEnv("DOCENT_SERVERS=" + ensemble.ConnectString())
	followers, err := ensemble.Followers(testkit.Context(t))
	require.NoError(t, err)

	h := s.health(0, "--all", "--session-timeout", "1h")
	assert.Equal(t, healthy, h.Status)
	var roles []string
	for _, server := range h.Servers {
		roles = append(roles, server.Role)
		assert.Positive(t, server.Latency)
		assert.Equal(t, 600.0, server.SessionTimeout, "which is the most that these servers grant")
	}
	assert.ElementsMatch(t, []string{"leader", "follower", "follower"}, roles)

	require.NoError(t, followers[0].Kill())
	assert.Contains(t, s.ok("health"), "degraded: writes commit through 2 of 3 servers\n")
	assert.Equal(t, degraded, s.health(exitUnavailable, "--all").Status)

	require.NoError(t, followers[1].Kill())
	testkit.Eventually(t, func(t *assert.CollectT) { // the leader takes a moment to notice
		status, stdout, _ := s.run("health", "--timeout", "2s")
		assert.Equal(t, exitUnavailable, status)
		assert.Contains(t, stdout, "\nno quorum: ")
	})
	assert.Equal(t, unreachable, s.health(exitUnavailable, "--servers", followers[0].Addr()).Status)
}
