package configwatch

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/zkdocent/docent/configwatch/internal/tree"
)

type (
	database struct {
		URL         string
		MaxPoolSize int
		Timeout     time.Duration
	}
	shop struct {
		DB      database
		DBPool  uint8
		Replica *database
		Debug   bool
		Ratio   float32
		Since   time.Time
		Level   slog.Level
		IP      net.IP
		Key     []byte
		Hosts   []string
		Ports   []int
		Shards  []database
		Levels  map[string]string
		Named   map[string]database
		Allow   map[string][]string
		Codes   map[int]string
		Extra   map[string]any
		Main    endpoint
		Set     set
		Raw     json.RawMessage
		Tagged  string `yaml:"by.yaml"`
		Other   string `json:"by_json"`
		Hidden  string `yaml:"-"`
	}
)

func TestPropertiesBindAsInSpring(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]shop{
		"db.max-pool-size=5":                       {DB: database{MaxPoolSize: 5}},
		"DB.MAX_POOL_SIZE = 010 ":                  {DB: database{MaxPoolSize: 10}},
		"db.maxPoolSize: -0x1F":                    {DB: database{MaxPoolSize: -31}},
		"db.url=a\ndb.url=b ":                      {DB: database{URL: "b "}},
		"db.url=a\ndb=text\ndb.timeout=500":        {DB: database{URL: "a", Timeout: 500 * time.Millisecond}},
		"replica.timeout=PT2M":                     {Replica: &database{Timeout: 2 * time.Minute}},
		"replica=\ndb-pool=\nhidden=x":             {},
		"debug=ON\nratio=1e-1\nlevel=warn ":        {Debug: true, Ratio: 0.1, Level: slog.LevelWarn},
		"debug=1\ndebug.verbose=x":                 {Debug: true},
		"ip=10.0.0.1\nkey=a,b":                     {IP: net.ParseIP("10.0.0.1"), Key: []byte("a,b")},
		"hosts[1]=b\nhosts[0]=a\nhosts.file=x":     {Hosts: []string{"a", "b"}},
		"hosts=a, b\nhosts[0]=c\nports.0=1":        {Hosts: []string{"a", "b"}, Ports: []int{1}},
		"hosts=":                                   {Hosts: []string{}},
		"shards[0].url=a\nshards[0].timeout=1s":    {Shards: []database{{URL: "a", Timeout: time.Second}}},
		"levels.com.Shop=a\nlevels.com=b":          {Levels: map[string]string{"com.Shop": "a", "com": "b"}},
		"levels[/a.b]=c\nlevels.[x].y=":            {Levels: map[string]string{"/a.b": "c", "x.y": ""}},
		"named.a.url=x\nnamed[b.c].url=y":          {Named: map[string]database{"a": {URL: "x"}, "b.c": {URL: "y"}}},
		"allow.10.0.0.1[0]=a\nallow.b.c=d,e":       {Allow: map[string][]string{"10.0.0.1": {"a"}, "b.c": {"d", "e"}}},
		"codes[404]=gone\ncodes.500=bad":           {Codes: map[int]string{404: "gone", 500: "bad"}},
		"extra.a.b=1\nextra.l[0]=x":                {Extra: map[string]any{"a": map[string]any{"b": "1"}, "l": []any{"x"}}},
		"extra.a.b=1\nextra.a=2":                   {Extra: map[string]any{"a.b": "1", "a": "2"}},
		"main=h\nset[0]=a\nraw.n=1\nraw.s=x":       {Main: endpoint{Host: "h"}, Set: set{"a": true}, Raw: []byte(`{"n":1,"s":"x"}`)},
		"by.yaml=a\nby-json=b\ntagged=c":           {Tagged: "a", Other: "b"},
		"\ufeff# c\r\n db.url = a\\\r\n   b\r\n":   {DB: database{URL: "ab"}},
		"db.url=caf\xe9\nhosts=\\ud83d\\ude00\\tx": {DB: database{URL: "café"}, Hosts: []string{"😀\tx"}},
	} {
		got, err := decodeTexts(Properties, shop{}, false, text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestPropertiesMerge(t *testing.T) {
	t.Parallel()
	newDefaults := func() shop {
		return shop{Ratio: 1, Replica: &database{URL: "r"}, Hosts: []string{"d"}, Named: map[string]database{"a": {"a", 1, 0}}}
	}
	defaults := newDefaults()
	got, err := decodeTexts(Properties, defaults, true,
		"ratio=2\ndb.max-pool-size=unset\ndb.url=u\nhosts[0]=a\nhosts[1]=b\nnamed.a.max-pool-size=0\nreplica.timeout=1s",
		"# nothing yet", "ratio=\nDB.maxPoolSize=2\nhosts[0]=c\nnamed=")
	require.NoError(t, err)
	assert.Equal(t, shop{
		Ratio: 1, DB: database{"u", 2, 0}, Replica: &database{"r", 0, time.Second}, Hosts: []string{"c"}, Named: map[string]database{"a": {URL: "a"}},
	}, got)
	assert.Equal(t, newDefaults(), defaults)
}

func TestDottedAndRelaxedKeysInDocuments(t *testing.T) {
	t.Parallel()
	for _, format := range []Format{YAML, JSON} {
		got, err := decodeTexts(format, shop{}, true,
			`{"db": {"url": "u", "max-pool-size": 1}, "levels": {"a.b": "c"}, "named": {"x.y": {"URL": "z"}}, "extra": {"a.b": "c"}, "hosts": ["a", "b"]}`,
			`{"db.max_pool_size": 2, "levels.d.e": "f", "named.n.url": "m", "hosts[0]": "c"}`)
		require.NoError(t, err)
		assert.Equal(t, shop{
			DB: database{"u", 2, 0}, Levels: map[string]string{"a.b": "c", "d.e": "f"}, Hosts: []string{"c"},
			Named: map[string]database{"x.y": {URL: "z"}, "n": {URL: "m"}}, Extra: map[string]any{"a.b": "c"},
		}, got)
	}
}

func TestDurationsAndTimesInEveryFormat(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	at := time.Date(2024, 3, 5, 10, 0, 0, 0, time.UTC)
	for layout, format := range map[string]Format{"%s: %s": YAML, `{"%s": "%s"}`: JSON, "%s=%s": Properties} {
		read := func(key, text string) (shop, error) {
			return decodeTexts(format, shop{}, true, fmt.Sprintf(layout, key, text))
		}
		for text, want := range map[string]time.Duration{
			"PT2M": 2 * time.Minute, "7d": 7 * day, "-7D": -7 * day, "10S": 10 * time.Second, "1h30m": 90 * time.Minute, "0": 0,
			"P1DT1H0,5S": 25*time.Hour + time.Second/2, "-PT-1M30S": 30 * time.Second, "pt0.000000001s": 1,
		} {
			got, err := read("db.timeout", text)
			require.NoError(t, err, text)
			assert.Equal(t, want, got.DB.Timeout, text)
		}
		for _, text := range []string{"P", "PT", "P1DT", "P1M", "P1Y", "1w", "106752d", "P106751DT24H", "99999999999999999999d"} {
			_, err := read("db.timeout", text)
			require.ErrorContains(t, err, "does not fit the type time.Duration", text)
		}
		for _, text := range []string{"2024-03-05 10:00:00Z", "2024-03-05t10:00:00.000z", "2024-03-05 11:00:00 +01:00", "2024-03-05T05:00:00-0500", "2024-03-05 10:00:00"} {
			got, err := read("since", text)
			require.NoError(t, err, text)
			assert.True(t, at.Equal(got.Since), text)
		}
		for _, text := range []string{"2024-02-30", "05/03/2024", "2024-03-05 25:00:00Z"} {
			_, err := read("since", text)
			require.ErrorContains(t, err, `line 1, key "since": the value does not fit the type time.Time; it needs a date that exists`)
			assert.NotContains(t, err.Error(), text)
		}
	}
}

func TestValidYAMLIsRead(t *testing.T) {
	t.Parallel()
	got, err := decodeTexts(YAML, shop{}, true, "# c\r\n%YAML 1.2\r\n---\r\nhosts: [\"a\\/b\", '%YAML 1.2']")
	require.NoError(t, err)
	assert.Equal(t, []string{"a/b", "%YAML 1.2"}, got.Hosts)
}

func compress(t *testing.T, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func TestErrorsNameTheCause(t *testing.T) {
	t.Parallel()
	packed := compress(t, "ratio: hunter2")
	for _, test := range []struct {
		format     Format
		text, want string
	}{
		{Properties, "a\\\n b=1\n\ndb-pool=hunter2", `line 1, key "ab": the key is unknown`},
		{Properties, "# c\r\n\r\ndb-pool=256", `line 3, key "db-pool": the value does not fit the type uint8`},
		{Properties, "shards[0].max-pool-size=hunter2", `key "shards[0].max-pool-size": the value does not fit the type int`},
		{Properties, "ports=1,hunter2", `key "ports[1]"`},
		{Properties, "debug=hunter2", "the type bool"},
		{Properties, "debug=true # hunter2", "a comment needs a line to itself"},
		{Properties, "ratio=${hunter2}", "a placeholder has no value"},
		{Properties, "ip=hunter2", "invalid IP address: …"},
		{Properties, "db=hunter2", "the type configwatch.database"},
		{Properties, "db.url=a\nhunter2", `line 2, key "…": the key is unknown`},
		{Properties, "db.url=a\nhunter2=", `line 2, key "…": the key is unknown`},
		{Properties, "db.url=a\nhunter2==", `line 2, key "…": the key is unknown`},
		{Properties, "db.url=C:\\users\\hunter2", `line 1: \u needs four hexadecimal digits`},
		{Properties, "debug\u00a0=hunter2", "no-break space"},
		{Properties, "\xff\xfea\x00=\x001\x00", "UTF-16"},
		{Properties, "hosts[0]=a\nhosts[2]=hunter2", `key "hosts": a list's indexes must count from 0`},
		{Properties, "hosts[2000000000]=hunter2", "must count from 0"},
		{Properties, "hosts[99999999999999999999]=hunter2", "must count from 0"},
		{Properties, "hosts[-1]=hunter2", "must count from 0"},
		{Properties, "hosts=" + strings.Repeat(",", 1<<18), tooLarge},
		{Properties, strings.Repeat("a=\n", 1<<17+1), tooLarge},
		{Properties, "extra" + strings.Repeat(".a", 100_000) + "=hunter2", tooDeep},
		{Properties, "raw" + strings.Repeat(".a", 100_000) + "=hunter2", tooDeep},
		{JSON, "{\n// hunter2\n}", "line 2: JSON has no comments"},
		{JSON, "{\"debug\": true /* hunter2 */}", "line 1: JSON has no comments"},
		{JSON, "{\"hosts\": [\n\"hunter2\",\r\n]}", "line 2: JSON allows no trailing comma"},
		{JSON, "{'a': 'hunter2'}", "straight double quotes"},
		{JSON, `{"ratio": NaN}`, "JSON has no NaN"},
		{JSON, `{"dbpool": 1.0}`, "an integer takes no fraction"},
		{YAML, "db:\n  url: \"hunter2\ndebug: true\n", "quoted scalar from line 2"},
		{YAML, "debug: true\nkey: hunter2\x01", "line 2: control characters"},
		{YAML, "hosts: [" + strings.Repeat("a,", 1<<20), "it is too large"},
		{YAML, packed, "the data is gzip"},
		{JSON, packed, "the data is gzip"},
		{Properties, packed, "the data is gzip"},
		{json.Unmarshal, packed, "the data is gzip"},
		{Gzip(YAML), packed, `line 1, key "ratio"`},
		{Gzip(yaml.Unmarshal), compress(t, "ip: hunter2"), "invalid IP address: …"},
		{Gzip(YAML), "ratio: 1", "the data is not gzip"},
		{Gzip(YAML), packed[:len(packed)-1], "the gzip data is damaged"},
		{Gzip(YAML), compress(t, "\ufeff\n"), "the document is empty"},
		{Gzip(YAML), strings.Repeat(compress(t, strings.Repeat(" ", 1<<16)), 1<<12), "more than 8 MiB"},
	} {
		_, err := decodeTexts(test.format, shop{}, true, test.text)
		require.ErrorIs(t, err, ErrInvalid, test.want)
		assert.Contains(t, err.Error(), `configuration "/0"`)
		assert.Contains(t, err.Error(), test.want)
		assert.NotContains(t, err.Error(), "hunter")
	}
}

func TestWrappedFormatMergesAsTheFormatDoes(t *testing.T) {
	t.Parallel()
	wrapped := func(data []byte, v any) error { return YAML(bytes.TrimPrefix(data, []byte("v1")), v) }
	texts := []string{"ratio: unset\ndebug: true\nlevels: {a: b, c: d}\ndb: {url: u}", "ratio: 2\ndebug: null\nlevels: {a: null}\ndb:\n"}
	want := shop{Ratio: 2, Levels: map[string]string{"c": "d"}, DB: database{URL: "u"}}
	got, err := decodeTexts(wrapped, shop{}, true, "v1"+texts[0], "v1"+texts[1])
	require.NoError(t, err)
	assert.Equal(t, want, got)
	got, err = decodeTexts(Gzip(wrapped), shop{}, true, compress(t, "\ufeffv1"+texts[0]), compress(t, texts[1]))
	require.NoError(t, err)
	assert.Equal(t, want, got)
	_, err = decodeTexts(wrapped, shop{}, true, "typo: 1", texts[1])
	require.ErrorContains(t, err, `"/0", line 1, key "typo"`)
}

func TestFormatsThatKnowTheirType(t *testing.T) {
	t.Parallel()
	for name, format := range map[string]Format{
		"changes the value afterwards": func(data []byte, v any) error {
			err := YAML(data, v)
			v.(*database).URL = strings.ToLower(v.(*database).URL)
			return err
		},
		"checks each document": func(data []byte, v any) error {
			if err := YAML(bytes.ToLower(data), v); err != nil || v.(*database).URL != "" {
				return err
			}
			return assert.AnError
		},
		"fills the value first": func(data []byte, v any) error {
			v.(*database).Timeout = time.Second
			return YAML(bytes.ToLower(data), v)
		},
		"is foreign for the first": func(data []byte, v any) error {
			if data[0] == '{' {
				return json.Unmarshal(bytes.ToLower(data), v)
			}
			return YAML(data, v)
		},
		"is foreign for the last": func(data []byte, v any) error {
			if data[0] == '{' {
				return JSON(bytes.ToLower(data), v)
			}
			return yaml.Unmarshal(data, v)
		},
		"has two syntaxes": func(data []byte, v any) error {
			if data[0] == '{' {
				return JSON(bytes.ToLower(data), v)
			}
			return Properties(data, v)
		},
	} {
		got, err := decodeTexts(format, database{"default", 1, time.Second}, false, `{"url": "A", "maxpoolsize": 2}`, "maxpoolsize: 0")
		require.NoError(t, err, name)
		assert.Equal(t, database{"a", 0, time.Second}, got, name)
	}
}

func TestEnvironmentOverridesEveryFormat(t *testing.T) {
	t.Parallel()
	load := func(format Format, strict bool, variables ...string) (shop, error) {
		l := loader[shop]{format: format, rules: tree.Rules{Strict: strict}, env: tree.Environment(variables, "SHOP_")}
		l.defaults.Levels = map[string]string{"Root": "a"}
		return l.decode([]Document{{Path: "/0", Data: []byte(`{"db": {"url": "u", "maxpoolsize": 1}, "hosts": ["a", "b"], "named": {"eu-West": {"url": "w"}}}`)}})
	}
	for name, format := range formats {
		got, err := load(format, !strings.HasSuffix(name, "Unmarshal"),
			"SHOP_DB_MAX_POOL_SIZE=2", "SHOP_DB_POOL=3", "SHOP_DB_TIMEOUT=7d", "SHOP_HOSTS_0=c=d", "SHOP_PORTS=1,2", "SHOP_DEBUG=yes",
			"SHOP_NAMED_EU_WEST_MAXPOOLSIZE=4", "SHOP_LEVELS_ROOT=b", "SHOP_LEVELS_COM_SHOP=c", "SHOP_SHARDS_0_URL=s",
			"SHOP_UNKNOWN=x", "SHOP_HOSTS_FILE=x", "SHOP_DEBUG_LEVEL=x", "RATIO=1")
		require.NoError(t, err, name)
		assert.Equal(t, shop{
			DB: database{"u", 2, 7 * 24 * time.Hour}, DBPool: 3, Hosts: []string{"c=d"}, Ports: []int{1, 2}, Debug: true, Shards: []database{{URL: "s"}},
			Named: map[string]database{"eu-West": {"w", 4, 0}}, Levels: map[string]string{"Root": "b", "com.shop": "c"},
		}, got, name)
		_, err = load(format, false, "SHOP_DB_TIMEOUT=30")
		require.ErrorContains(t, err, `"$SHOP_DB_TIMEOUT", key "db.timeout": the value does not fit the type time.Duration; it needs a unit`)
	}
}

// retries decodes itself in the older way, through a callback.
type retries struct{ Count, Limit int }

func (r *retries) UnmarshalYAML(decode func(any) error) error {
	type fields retries
	if decode(&r.Count) == nil {
		return nil
	}
	return decode((*fields)(r))
}

func TestCallbackUnmarshalerIsMergedAndStrict(t *testing.T) {
	t.Parallel()
	defaults := map[string]retries{"a": {1, 2}, "b": {1, 2}}
	got, err := decodeTexts(YAML, defaults, true, "a: 3\nb: {count: 4}")
	require.NoError(t, err)
	assert.Equal(t, map[string]retries{"a": {3, 0}, "b": {4, 2}}, got)
	_, err = decodeTexts(YAML, defaults, true, "b:\n  typo: 4")
	require.ErrorContains(t, err, `line 2, key "b.typo": the key is unknown`)
}

// A weight decodes itself into an integer.
type weight struct{ Grams int }

func (w *weight) UnmarshalYAML(n *yaml.Node) error {
	type fields weight
	return n.Decode((*fields)(w))
}

func TestFractionIsRefusedInATypeThatDecodesItself(t *testing.T) {
	t.Parallel()
	got, err := decodeTexts[map[string]weight](YAML, nil, false, "a: {grams: 1e3, other: 1.5}")
	require.NoError(t, err)
	assert.Equal(t, map[string]weight{"a": {1000}}, got)
	_, err = decodeTexts[map[string]weight](YAML, nil, false, "a: {grams: 1.5}")
	require.ErrorContains(t, err, "an integer takes no fraction")
}

func FuzzFormats(f *testing.F) {
	for _, seed := range []string{"named[a.b].url=x\\\n y", "shards: [&a {url: x}, {<<: *a}]", `{"extra.a[0]": {"b": [null]}, "raw": 1}`, "allow.[=\ncodes.=1\n=\nset.a="} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, base, overlay string) {
		for _, format := range []Format{YAML, JSON, Properties} {
			if _, err := decodeTexts(format, shop{}, false, base, overlay); err != nil {
				require.ErrorIs(t, err, ErrInvalid)
			}
		}
	})
}
