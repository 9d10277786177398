//go:build peers

package kerberos

import (
	"fmt"
	"log/slog"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func TestFailedRenewalWarnsAndKeepsTheTicket(t *testing.T) {
	t.Parallel()
	kdc := zktest.NewKDC(t, "A.TEST")
	keytab, err := kdc.Keytab("app")
	require.NoError(t, err)
	require.NoError(t, kdc.Admin("add_principal", "-randkey", "zookeeper/zk1"))
	var log testkit.Log
	r := startRenewer(Keytab(keytab, "", WithConfig(kdc.Config())).(mechanism), []string{"zk1"}, slog.New(slog.NewTextHandler(&log, nil)))
	defer r.Close()
	_, err = r.Prepare(t.Context(), "zk1")
	require.NoError(t, err)

	require.NoError(t, os.Remove(keytab))
	r.want()
	testkit.Eventually(t, func(collect *assert.CollectT) { assert.Contains(collect, log.String(), "cannot read the keytab") })
	login, err := r.Prepare(t.Context(), "zk1")
	require.NoError(t, err)
	assert.Equal(t, "app@A.TEST", login.Identity)

	require.NoError(t, r.Close())
	assert.NotContains(t, fmt.Sprintf("%+v %+v", r, login), "KeyValue")
}
