package naming_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/naming"
)

// plant writes a record as another program would.
func plant(t *testing.T, c *client.Client, id, data string) {
	t.Helper()
	_, err := c.Create(testkit.Context(t), base+"/B/"+id, []byte(data), client.WithParents())
	require.NoError(t, err)
}

func TestOthersRecordsAreListedAndPickedIfUsable(t *testing.T) {
	t.Parallel()
	r, c := newRegistry(t)
	records := map[string]struct{ data, plain, secure string }{
		"druid":       {`{"address":"druid","port":8082,"sslPort":-1}`, "druid:8082", ""},
		"druid-tls":   {`{"address":"tls","port":-1,"sslPort":8282}`, "", "tls:8282"},
		"one-too-big": {`{"address":"big","port":80,"sslPort":70000}`, "big:80", ""},
		"lax-ports":   {`{"address":"lax","port":80.0,"sslPort":""}`, "lax:80", ""},
		"lax-fields":  {`{"address":"odd","port":80,"name":7,"serviceType":0,"registrationTimeUTC":"5","enabled":1}`, "odd:80", ""},
		"no-port":     {data: `{"address":"h","port":null,"sslPort":null}`},
		"no-address":  {data: `{"address":null,"port":80}`},
		"wildcard":    {data: `{"address":"0.0.0.0","port":80,"sslPort":443}`},
		"url":         {data: `{"address":"a/b@c","port":80}`},
		"bare":        {data: `{}`},
	}
	for id, record := range records {
		plant(t, c, id, record.data)
	}
	s := watch(t, r)
	found, err := r.Lookup(testkit.Context(t), "B")
	require.NoError(t, err)
	require.Len(t, found, len(records))
	assert.Equal(t, naming.Snapshot{Instances: found}, s.Snapshot())
	for _, in := range found {
		want := records[in.ID]
		assert.Equal(t, []any{want.plain, want.secure, want.plain+want.secure != ""}, []any{in.HostPort(), in.TLSHostPort(), in.Available()}, in.ID)
		assert.NotEqual(t, -1, min(in.Port, in.TLSPort), in.ID)
	}
	assert.Equal(t, map[string]int{"druid": 2, "druid-tls": 2, "one-too-big": 2, "lax-ports": 2, "lax-fields": 2}, picks(t, s, 10))

	reached := make(map[string]bool)
	caller := newHTTPClient(t, r, naming.WithBase(roundTripFunc(func(req *http.Request) (*http.Response, error) {
		reached[req.URL.String()] = true
		return httptest.NewRecorder().Result(), nil
	})))
	for _, url := range []string{"http://B", "https://B"} {
		for range records {
			_, err := fetch(caller, http.MethodGet, url, nil)
			require.NoError(t, err)
		}
	}
	assert.Equal(t, map[string]bool{
		"http://druid:8082": true, "http://big:80": true, "http://lax:80": true, "http://odd:80": true, "https://tls:8282": true,
	}, reached)
}

func TestARecordWithNoPortDoesNotEndTheEmptyGrace(t *testing.T) {
	t.Parallel()
	r, c := newRegistry(t)
	plant(t, c, "no-port", `{"address":"h"}`)
	reg := register(t, r, instance("a"))
	long, short := watch(t, r, naming.WithEmptyGrace(time.Hour)), watch(t, r, naming.WithEmptyGrace(time.Millisecond))
	require.Len(t, long.Instances(), 2)
	require.NoError(t, reg.Close())
	await(t, short, false, "no-port")
	await(t, long, true, "a", "no-port")
	assert.Equal(t, map[string]int{"a": 1}, picks(t, long, 1))
}

func TestMetadataOfJavaPayloads(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		payload string
		want    map[string]string
	}{
		"Dubbo": {
			`{"@class":"org.apache.dubbo.registry.zookeeper.ZookeeperInstance","id":null,"name":"B",
				"metadata":{"@class":"java.util.TreeMap","dubbo.metadata.storage-type":"local"}}`,
			map[string]string{"name": "B", "dubbo.metadata.storage-type": "local"},
		},
		"Spring": {
			`{"@class":"org.springframework.cloud.zookeeper.discovery.ZookeeperInstance","id":"B","name":"B","metadata":{"weight":9}}`,
			map[string]string{"weight": "9"},
		},
		"numbers and booleans": {
			`{"@class":"com.example.Details","weight":9,"load":0.50,"canary":true,"id":9007199254740993,"since":["java.lang.Long",5],
				"none":null,"hosts":["a.example","b.example"],"tags":["java.util.ArrayList",["a"]]}`,
			map[string]string{"weight": "9", "load": "0.50", "canary": "true", "id": "9007199254740993", "since": "5"},
		},
		"both levels": {`{"zone":"z","k":"outer","metadata":{"k":"inner"}}`, map[string]string{"zone": "z", "k": "inner"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, c := newRegistry(t)
			plant(t, c, "java", `{"address":"h","port":80,"payload":`+test.payload+`}`)
			in, err := watch(t, r).Pick()
			require.NoError(t, err)
			assert.Equal(t, test.want, in.Metadata)
			in.ID = "copy"
			register(t, r, in) // what was read can be written
		})
	}
}

func TestAPayloadMayHaveMoreThanTheMetadata(t *testing.T) {
	t.Parallel()
	r, _ := newRegistry(t)
	in := instance("a")
	in.Payload, in.Metadata = json.RawMessage(`{"zone":"z","weight":9}`), map[string]string{"zone": "z"}
	register(t, r, in)
	assert.Equal(t, map[string]string{"zone": "z", "weight": "9"}, watch(t, r).Instances()[0].Metadata)
}
