package configwatch_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

type (
	Retry struct{ Pause time.Duration }
	Probe struct{ Every time.Duration }

	// millis has its own idea of a bare number.
	millis struct{ Value time.Duration }

	timings struct {
		Retry   `yaml:",inline"`
		Probe   `json:"probe"`
		Timeout time.Duration
		Pointer *time.Duration
		List    []time.Duration
		Pair    [1]time.Duration
		Named   map[string]*Retry
		Steps   map[time.Duration]int
		Quoted  time.Duration `json:",string"`

		Hidden time.Duration `json:"-" yaml:"-"`
		Label  string        `json:"every"`
		Count  int64
		Own    millis
	}
)

func (m millis) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]int64{"value": m.Value.Milliseconds()})
}

func (m *millis) UnmarshalJSON(text []byte) error {
	var written struct{ Value int64 }
	err := json.Unmarshal(text, &written)
	m.Value = time.Duration(written.Value) * time.Millisecond
	return err
}

// load watches a base document and an overlay, for their first value.
func load(t *testing.T, format configwatch.Format, base, overlay string) (timings, error) {
	c := zktest.Connect(t, zktest.Chroot(t))
	publish(t, c, common, base)
	publish(t, c, own, overlay)
	cfg, err := configwatch.Watch[timings](testkit.Context(t), c, common, format, configwatch.WithOverlay(own))
	if err != nil {
		return timings{}, err
	}
	defer cfg.Close()
	return cfg.Get(), nil
}

func TestDurationNeedsAUnit(t *testing.T) {
	t.Parallel()
	d := 2 * time.Second
	wrapped := func(data []byte, v any) error { return configwatch.JSON(data, v) }
	for _, test := range []struct {
		text, key string
		want      timings
	}{
		{`{"timeout": %s}`, "timeout", timings{Timeout: d}},
		{`{"pause": %s}`, "pause", timings{Retry: Retry{d}}},
		{`{"probe": {"every": %s}}`, "probe.every", timings{Probe: Probe{d}}},
		{`{"pointer": %s}`, "pointer", timings{Pointer: &d}},
		{`{"list": ["0", %s]}`, "list[1]", timings{List: []time.Duration{0, d}}},
		{`{"pair": [%s]}`, "pair[0]", timings{Pair: [1]time.Duration{d}}},
		{`{"named": {"a": {"pause": %s}}}`, "named.a.pause", timings{Named: map[string]*Retry{"a": {d}}}},
		{`{"quoted": %s}`, "quoted", timings{Quoted: d}},
	} {
		for name, format := range map[string]configwatch.Format{"YAML": configwatch.YAML, "JSON": configwatch.JSON, "wrapped": wrapped} {
			t.Run(name+" "+test.key, func(t *testing.T) {
				got, err := load(t, format, fmt.Sprintf(test.text, `"1h"`), fmt.Sprintf(test.text, `"2s"`))
				assert.NoError(t, err)
				assert.Equal(t, test.want, got)
				for _, bare := range []string{"500", `"500"`, "3600000", "1.5"} {
					_, err := load(t, format, "{}", "\n"+fmt.Sprintf(test.text, bare))
					assert.ErrorContains(t, err, fmt.Sprintf(
						`%q, line 2, key %q: the value does not fit the type time.Duration; it needs a unit, as in "2s"`, own, test.key))
				}
			})
		}
	}
}

func TestDurationAsAKeyNeedsAUnit(t *testing.T) {
	t.Parallel()
	for _, format := range []configwatch.Format{configwatch.YAML, configwatch.JSON} {
		got, err := load(t, format, `{"steps": {"2s": 1}}`, `{"steps": {"1m": 2}}`)
		assert.NoError(t, err)
		assert.Equal(t, map[time.Duration]int{2 * time.Second: 1, time.Minute: 2}, got.Steps)
		_, err = load(t, format, `{"steps": {"500": 1}}`, "{}")
		assert.ErrorContains(t, err, "needs a unit")
	}
}

func TestMarshalledDurationsAndOtherFieldsAreReadAsWritten(t *testing.T) {
	t.Parallel()
	d := -1500 * time.Millisecond
	want := timings{
		Retry: Retry{d}, Pointer: &d, List: []time.Duration{0, time.Hour}, Steps: map[time.Duration]int{d: 500}, Quoted: d,
		Label: "2s", Count: 500, Own: millis{500 * time.Millisecond},
	}
	text, err := json.Marshal(want)
	require.NoError(t, err)
	got, err := load(t, configwatch.JSON, string(text), `{"hidden": 500, "-": 500, "EVERY": "2s", "timeout": null}`)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}
