//go:build peers

package kerberos_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/contrib/kerberos"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

// tell adds to what a KDC knows. The KDC notices within a second or so.
func tell(t *testing.T, kdc *zktest.KDC, settings string) {
	file, err := os.OpenFile(kdc.Config(), os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	defer file.Close()
	_, err = file.WriteString(settings)
	require.NoError(t, err)
}

func TestKerberosAcrossRealms(t *testing.T) {
	t.Parallel()
	const (
		mapping = "[domain_realm]\n.other.test = HOME.TEST\n"
		paths   = "[capaths]\nFAR.TEST = {\nHOME.TEST = NEAR.TEST\n}\nLOST.TEST = {\nHOME.TEST = NEAR.TEST\n}\n"
	)
	kdcs := make(map[string]*zktest.KDC)
	realms := "[libdefaults]\ndns_lookup_kdc = false\n[realms]\n"
	for _, name := range []string{"HOME", "NEAR", "FAR", "LOST"} {
		kdcs[name] = zktest.NewKDC(t, name+".TEST")
		realms += fmt.Sprintf("%s.TEST = {\nkdc = %s\n}\n", name, kdcs[name].Addr())
	}
	for from, to := range map[string]string{"NEAR": "HOME", "FAR": "NEAR", "LOST": "NEAR"} {
		trust := fmt.Sprintf("krbtgt/%s.TEST@%s.TEST", to, from)
		require.NoError(t, kdcs[from].Admin("add_principal", "-pw", "shared", trust))
		require.NoError(t, kdcs[to].Admin("add_principal", "-pw", "shared", trust))
	}
	// The KDC of LOST knows neither the server's realm nor the way there.
	for _, name := range []string{"HOME", "NEAR", "FAR"} {
		tell(t, kdcs[name], mapping+paths)
	}
	addresses := make(map[string]string)
	for _, host := range []string{"zk.other.test", "zk.home.test"} {
		addresses[host] = zktest.NewEnsemble(t, 1, zktest.WithKerberos(kdcs["HOME"], host)).ConnectString()
	}

	for name, c := range map[string]struct{ realm, host, settings, cause string }{
		"a referral":                     {realm: "NEAR", host: "zk.other.test"},
		"two referrals":                  {realm: "FAR", host: "zk.other.test"},
		"a way that only the KDC knows":  {realm: "FAR", host: "zk.other.test", settings: mapping},
		"a way that only the file knows": {realm: "LOST", host: "zk.other.test", settings: mapping + paths},
		"a realm named after the domain": {realm: "NEAR", host: "zk.home.test"},
		"no way":                         {realm: "LOST", host: "zk.other.test", settings: mapping, cause: "no trust leads from LOST.TEST to HOME.TEST"},
		"no realm":                       {realm: "LOST", host: "zk.other.test", cause: "[domain_realm]"},
	} {
		t.Run(name, func(t *testing.T) {
			mechanism := kerberos.Keytab(keytabOf(t, kdcs[c.realm], "app"), "",
				kerberos.WithConfig(write(t, realms+c.settings)), kerberos.WithServicePrincipal("zookeeper/"+c.host))
			if c.cause != "" {
				_, err := client.Connect(testkit.Context(t), addresses[c.host], client.WithSASL(mechanism), quiet)
				require.ErrorIs(t, err, client.ErrAuthFailed)
				require.ErrorContains(t, err, c.cause)
				return
			}
			guest := start(t, addresses[c.host], mechanism)
			testkit.Eventually(t, func(collect *assert.CollectT) {
				assert.NoError(collect, guest.Sync(testkit.Context(t), "/"))
			})
			requireIdentity(t, guest, "app@"+c.realm+".TEST")
		})
	}
}
