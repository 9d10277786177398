package sasl_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/sasl"
)

// The tests on real servers are in package client.

func TestDigestMD5RefusesAForgedProofAndShowsNoPassword(t *testing.T) {
	mechanism := sasl.DigestMD5("ann", "hunter2")
	credentials, err := mechanism.Open(nil, nil)
	require.NoError(t, err)
	login, err := credentials.Prepare(t.Context(), "zk1")
	require.NoError(t, err)

	var sent []string
	err = login.Run(func(token []byte) ([]byte, error) {
		sent = append(sent, string(token))
		if len(sent) == 1 {
			return []byte(`realm="zk-sasl-md5",nonce="a,b=",charset=utf-8,algorithm=md5-sess`), nil
		}
		return []byte("rspauth=0123456789abcdef0123456789abcdef"), nil
	})
	require.ErrorContains(t, err, "did not prove")
	assert.Contains(t, sent[1], `nonce="a,b="`)
	for _, value := range []any{mechanism, credentials, login, err, sent} {
		assert.NotContains(t, fmt.Sprintf("%v %+[1]v %#[1]v %[1]s", value), "hunter2")
	}
}
