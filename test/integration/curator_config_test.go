//go:build peers

package integration

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest/test/curatortest"
)

func TestConfigBesideCurator(t *testing.T) {
	t.Parallel()
	java, c := startPeer(t, "testdata/ConfigPeer.java")
	for name, test := range map[string]func(*testing.T, *curatortest.Peer, *client.Client){
		"properties": readsPropertiesAsJava, "durations": readsDurationsAsJava, "gzip": sharesCompressedData,
		"Spring": readsSpringsTree, "SharedValue": updatesBesideSharedValue,
	} {
		t.Run(name, func(t *testing.T) { test(t, java, c) })
	}
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func randomText(random *rand.Rand, pieces []string, most int) string {
	var text strings.Builder
	for range 1 + random.IntN(most) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func readsPropertiesAsJava(t *testing.T, java *curatortest.Peer, _ *client.Client) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "b", "t", "n", "u", "0", "=", ":", " ", "\t", "\f", "#", "!", `\`, `\`, `\\`, "\n", "\n", "\r", "\r\n", `\u00e9`, `\ud83d\uDE00`, "é"}
	for i := range 3000 {
		// A last line is added, as Java makes an empty key of a file that ends in a lone backslash.
		text, encoding := randomText(random, pieces, 24)+[]string{"z", "\nz=\\", "\nz\\\n"}[i%3], "utf-8"
		if i%2 == 0 {
			text, encoding = strings.ReplaceAll(text, "é", "\xe9"), "latin-1"
		}
		want := java.Call(t, "load "+encoding+" "+inBase64(text))
		var got map[string]string
		err := configwatch.Properties([]byte(text), &got)
		if want == "refused" {
			require.ErrorIs(t, err, configwatch.ErrInvalid, "%q", text)
			continue
		}
		require.True(t, err == nil || errors.Is(err, configwatch.ErrEmpty), "%q: %v", text, err)
		if strings.Contains(text, `\\ud83d`) { // half a character, for which each has its own stand-in
			continue
		}
		var pairs []string
		for key, value := range got {
			pairs = append(pairs, inBase64(key)+":"+inBase64(value))
		}
		require.ElementsMatch(t, strings.Fields(want), pairs, "%q", text)
	}
}

func readsDurationsAsJava(t *testing.T, java *curatortest.Peer, _ *client.Client) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"T", "T", "t1s", "1D", "-2d", "106751D", "3H", "+40h", "5M", "-6M", "7S", "-0.5S", "1,25s", "8.S", "1Y", "9"}
	for range 1000 {
		text := randomText(random, []string{"P", "-P", "p"}, 1) + randomText(random, pieces, 4)
		var value struct{ D time.Duration }
		got := "refused"
		if configwatch.Properties([]byte("d="+text), &value) == nil {
			got = fmt.Sprint(int64(value.D))
		}
		require.Equal(t, java.Call(t, "duration "+text), got, text)
	}
}

func sharesCompressedData(t *testing.T, java *curatortest.Peer, c *client.Client) {
	ctx, format := testkit.Context(t), configwatch.Gzip(configwatch.Properties)
	const key, value = "a key=with.all:#", " é😀\\\r\n!"
	java.Call(t, "store /packed "+inBase64(key)+" "+inBase64(value))
	_, err := configwatch.Watch[map[string]string](ctx, c, "/packed", configwatch.Properties)
	require.ErrorContains(t, err, "the data is gzip")
	cfg, err := configwatch.Watch[map[string]string](ctx, c, "/packed", format)
	require.NoError(t, err)
	defer cfg.Close()
	assert.Equal(t, map[string]string{key: value}, cfg.Get())

	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write([]byte("a=1"))
	require.NoError(t, errors.Join(err, w.Close()))
	require.NoError(t, configwatch.Publish(ctx, c, "/packed", packed.Bytes(), configwatch.WithCheck(format)))
	assert.Equal(t, inBase64("a=1"), java.Call(t, "decompress /packed"))
}

func readsSpringsTree(t *testing.T, java *curatortest.Peer, c *client.Client) {
	type settings struct {
		Server struct{ Port, MaxThreads int }
		Name   string
		Motto  string
		Hosts  []string
		Expiry time.Duration
		Levels map[string]string
	}
	for path, text := range map[string]string{
		"application/server/port": "1", "application/motto": "shared", "application/hosts[0]": "a", "application/hosts[1]": "b",
		"application,prod/server/max-threads": "2", "shop/name": "café", "shop/levels/com/shop": "DEBUG", "shop/expiry": "PT2M",
		"shop,prod/server.port": "3", "shop,prod/hosts[0]": "c", "shop,test/name": "test",
	} {
		java.Call(t, "create /config/"+path+" "+inBase64(text))
	}
	java.Call(t, "create /config/shop/motto") // with null for data
	ctx := testkit.Context(t)
	cfg, err := configwatch.WatchSpring[settings](ctx, c, "/config", "shop", configwatch.WithProfiles("prod"), configwatch.WithStrict())
	require.NoError(t, err)
	defer cfg.Close()
	want := settings{Name: "café", Hosts: []string{"c"}, Expiry: 2 * time.Minute, Levels: map[string]string{"com.shop": "DEBUG"}}
	want.Server.Port, want.Server.MaxThreads = 3, 2
	values := cfg.Observe(ctx)
	assert.Equal(t, want, testkit.Receive(t, values))

	java.Call(t, "set-both /config/shop,prod/server.port /config/application,prod/server/max-threads "+inBase64("4"))
	want.Server.Port, want.Server.MaxThreads = 4, 4
	assert.Equal(t, want, testkit.Receive(t, values))
}

func updatesBesideSharedValue(t *testing.T, java *curatortest.Peer, c *client.Client) {
	ctx := testkit.Context(t)
	java.Send(t, "append /shared 50")
	for range 50 {
		require.NoError(t, configwatch.Update(ctx, c, "/shared", func(old []byte) ([]byte, error) { return append(old, 'g'), nil }))
	}
	java.Receive(t)
	value := java.Call(t, "append /shared 1")
	assert.Equal(t, 51, strings.Count(value, "j"))
	assert.Equal(t, 50, strings.Count(value, "g"))
}
