package configwatch

import (
	"encoding/json"
	"fmt"
	"math/big"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch/internal/tree"
)

type pool struct {
	Host  string
	Size  int
	Ready bool `yaml:"is_ready" json:"is_ready"`
}

type settings struct {
	Name    string
	ID      int64
	Debug   bool
	Ratio   float64
	Timeout time.Duration
	IP      net.IP
	Huge    *big.Int
	Main    pool
	Spare   *pool
	List    []pool
	Pools   map[string]pool
	Limits  map[string]int
	Extra   map[string]any
}

func decodeTexts[T any](format Format, defaults T, strict bool, texts ...string) (T, error) {
	var docs []Document
	for i, text := range texts {
		docs = append(docs, Document{Path: fmt.Sprint("/", i), Data: []byte(text)})
	}
	return loader[T]{format: format, defaults: defaults, rules: tree.Rules{Strict: strict}}.decode(docs)
}

// JSON is YAML too, so all four can read the same documents.
var formats = map[string]Format{"YAML": YAML, "JSON": JSON, "yaml.Unmarshal": yaml.Unmarshal, "json.Unmarshal": json.Unmarshal}

func TestDeepMerge(t *testing.T) {
	t.Parallel()
	newDefaults := func() settings {
		return settings{
			Name: "default", Debug: true, Huge: big.NewInt(5), Main: pool{Size: 1}, Spare: &pool{"spare", 2, true},
			List: []pool{{"a", 1, true}, {"b", 2, true}}, Pools: map[string]pool{"x": {"x", 3, true}, "kept": {Size: 4}},
			Limits: map[string]int{"a": 1, "b": 2}, Extra: map[string]any{"deep": map[string]any{"default": "d", "on": true}},
		}
	}
	base := `{"id": 9007199254740993, "debug": false, "main": {"host": "m"}, "spare": {"size": 0}, "list": [{"host": "c"}],
		"pools": {"x": {"is_ready": false}, "y": {"host": "y", "size": 5}}, "extra": {"deep": {"base": "b"}}}`
	overlay := `{"main": {"is_ready": true}, "pools": {"x": {"host": "z"}, "y": {"size": 0}}, "limits": {"a": 0},
		"huge": 7, "extra": {"deep": {"overlay": "o", "on": false}}}`
	want := settings{
		Name: "default", ID: 9007199254740993, Huge: big.NewInt(7), Main: pool{"m", 1, true}, Spare: &pool{"spare", 0, true},
		List: []pool{{Host: "c"}}, Pools: map[string]pool{"x": {"z", 3, false}, "y": {Host: "y"}, "kept": {Size: 4}},
		Limits: map[string]int{"a": 0, "b": 2},
		Extra:  map[string]any{"deep": map[string]any{"default": "d", "base": "b", "overlay": "o", "on": false}},
	}
	for name, format := range formats {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			defaults := newDefaults()
			got, err := decodeTexts(format, defaults, false, base, overlay)
			require.NoError(t, err)
			assert.Equal(t, want, got)
			assert.Equal(t, newDefaults(), defaults)

			pointer, err := decodeTexts(format, &defaults, false, base, overlay)
			require.NoError(t, err)
			assert.Equal(t, &want, pointer)
			assert.Equal(t, newDefaults(), defaults)

			loose, err := decodeTexts[map[string]any](format, nil, false, `{"a": {"b": "1", "c": "2"}}`, `{"a": {"c": ""}}`)
			require.NoError(t, err)
			assert.Equal(t, map[string]any{"a": map[string]any{"b": "1", "c": ""}}, loose)
		})
	}
}

func TestKeyThatTheDecoderIgnoresKeepsItsDefault(t *testing.T) {
	t.Parallel()
	defaults := map[string]pool{"x": {Size: 3}}
	got, err := decodeTexts(YAML, defaults, false, "x: {length: 5, size.max: 6}")
	require.NoError(t, err)
	assert.Equal(t, defaults, got)
}

func TestJSONKeepsEveryDigit(t *testing.T) {
	t.Parallel()
	got, err := decodeTexts(JSON, settings{}, true, `{"extra": {"n": 123456789012345678901234567890}}`, `{"name": "\ud83d\ude00\/<"}`)
	require.NoError(t, err)
	assert.Equal(t, settings{Name: "😀/<", Extra: map[string]any{"n": json.Number("123456789012345678901234567890")}}, got)
}

func TestYAMLOverlayChangesOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	base := "name: n\nratio: 0.5\nmain: &m\n  host: h\n  size: 1\nspare: *m\npools:\n  x:\n    <<: *m\n    size: 2\n---\n"
	got, err := decodeTexts(YAML, settings{Name: "default"}, true, base, "# nothing yet\n", "main:\n  host: other\npools:\n  # x: 1\nname: null\n")
	require.NoError(t, err)
	assert.Equal(t, settings{
		Name: "default", Ratio: 0.5, Main: pool{"other", 1, false}, Spare: &pool{"h", 1, false}, Pools: map[string]pool{"x": {"h", 2, false}},
	}, got)
}

func TestBOMAndCRLFReadLikeCleanText(t *testing.T) {
	t.Parallel()
	for name, format := range formats {
		got, err := decodeTexts(format, settings{}, false, "\ufeff{\r\n\"name\": \"n\"\r\n}\r\n")
		require.NoError(t, err, name)
		assert.Equal(t, "n", got.Name, name)
	}
	got, err := decodeTexts(YAML, settings{}, false, "\ufeffname: |\r\n  a\r\n  b\r\n")
	require.NoError(t, err)
	assert.Equal(t, "a\nb\n", got.Name)
}

func TestErrorsNameTheLineAndNoValue(t *testing.T) {
	t.Parallel()
	const good = "{\"name\": \"hunter2\",\n\"main\": {\"host\": \"h\"}}"
	for _, test := range []struct {
		format     string
		text, want string
	}{
		{"YAML", "# c\n\nmain:\n  size: hunter2\n", `line 4, key "main.size": the value does not fit the type int`},
		{"YAML", "ratio: 1.5\nid: 1.5\n", `line 2, key "id": the value does not fit the type int64`},
		{"YAML", "id: 1\ntimeout: 30\n", `line 2, key "timeout": the value does not fit the type time.Duration`},
		{"YAML", "list:\n- size: 1\n- host: h\n  size: !hunter2 x\n", `line 4, key "list[1].size"`},
		{"YAML", "id: 1\nip: hunter2\n", `line 2, key "ip": invalid IP address: …`},
		{"YAML", "id: 1\nmain:\n  typo:\n    a: hunter2\n", `line 3, key "main.typo": the key is unknown`},
		{"YAML", "main: {size: 1, host:hunter2}", `line 1, key "main.host:…": the key is unknown`},
		{"YAML", "main: {host: a,hunter2}", `line 1, key "main.…": the key is unknown`},
		{"YAML", "main: {host:hunter2, host:hunter2}", `the key "host:…" is already`},
		{"YAML", "id: 1\ntypo:\n", `line 2, key "typo": the key is unknown`},
		{"JSON", `{"main": {"typo": null}}`, `line 1, key "main.typo": the key is unknown`},
		{"YAML", "id: 1\n\nname: *hunter2\ndebug: true\n", "line 3: unknown anchor"},
		{"YAML", "id: 1\nmain:\n  host: h\n  size: 1\n name: hunter2\ndebug: true\n", "line 5: did not find expected key"},
		{"YAML", "main:\n\thost: hunter2\n", "line 2: found character that cannot start any token; there is a tab"},
		{"YAML", "id:\u00a01\nname: hunter2\n", "there is a no-break space"},
		{"YAML", "main:\n\u00a0host: hunter2\n", "line 2: the key is indented with a no-break space"},
		{"YAML", "id: \"1x\"\n", "the type int64"},
		{"YAML", "name: a: hunter2\n", "line 1: mapping values are not allowed"},
		{"YAML", "id: 1\nname: hunter2\xff\n", "line 2: the text is not UTF-8"},
		{"YAML", "id: 1\nid: 2\n", `line 2: the key "id" is already on line 1`},
		{"YAML", "id: 1\n---\nhunter2\n", "line 3: an overlay on a mapping must be a mapping"},
		{"YAML", "hunter2\n", "line 1: an overlay on a mapping must be a mapping"},
		{"JSON", "{\n\"main\": {\n\"size\": \"hunter2\"}}", `line 3, key "main.size": the value does not fit the type int`},
		{"JSON", "{\"id\": 1,\n\"typo\": {\n\"a\": 1}}", `line 2, key "typo": the key is unknown`},
		{"JSON", "{\"id\": 1,\n\"name\": hunter2}", "line 2: invalid character looking for"},
		{"JSON", "{\"id\": 1,\n\"id\": 2}", `line 2: the key "id" is already on line 1`},
		{"JSON", "{\n\"name\": \"\xff\"}", "line 2: the text is not UTF-8"},
		{"JSON", "{}\n{}", "line 2: invalid character after top-level value"},
		{"JSON", " \r\n", "the document is empty"},
		{"yaml.Unmarshal", "name: n\nid: hunter2\n", "line 2: yaml: unmarshal errors: cannot unmarshal !!str … into int64"},
		{"json.Unmarshal", `{"ip": "hunter2"}`, "invalid IP address: …"},
	} {
		_, err := decodeTexts(formats[test.format], settings{}, !strings.HasSuffix(test.format, "Unmarshal"), good, test.text, "{}")
		require.ErrorIs(t, err, ErrInvalid, test.text)
		assert.Contains(t, err.Error(), `configuration "/1"`)
		assert.Contains(t, err.Error(), test.want)
		assert.NotContains(t, err.Error(), "hunter")
	}
}

const tooDeep, tooWide, tooLarge = "nested more than 100 deep", "more than 10000 keys", "more than 262144 keys and values or 16 MiB"

func TestCheckRefusesWhatIsEmptyOrPastALimit(t *testing.T) {
	t.Parallel()
	bomb, wide := "a0: &a0 [x, x]\n", new(strings.Builder)
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for i := range 10_001 {
		fmt.Fprintf(wide, "k%d: 1\n", i)
	}
	nested := strings.Repeat("[", 200) + strings.Repeat("]", 200)
	for _, text := range []string{"", "\ufeff\r\n", "# comment", "---\n", "null"} {
		require.ErrorIs(t, Check(YAML, []byte(text)), ErrEmpty)
	}
	for text, want := range map[string]string{
		bomb: tooLarge, "a: &a [*a]": tooDeep, nested: tooDeep, wide.String(): tooWide,
		"a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 200) + "]": tooLarge,
	} {
		require.ErrorContains(t, Check(YAML, []byte(text)), want)
	}
	require.ErrorContains(t, Check(JSON, []byte(nested)), tooDeep)
	require.ErrorIs(t, Check(JSON, []byte(strings.Repeat("[", 1<<20))), ErrInvalid)
	require.NoError(t, Check(YAML, []byte("a: 1")))
}

func TestKeysWithNoValueLeaveNoEntry(t *testing.T) {
	t.Parallel()
	defaults := settings{Limits: map[string]int{"a": 5}}
	want := settings{Limits: map[string]int{"a": 5}, Pools: map[string]pool{}, Extra: map[string]any{"l": []any{map[string]any{"k": nil}}}}
	base := `{"limits": {"a": 7}, "pools": {"old": {"size": 1}}, "extra": {"l": [{"k": null}]}}`
	for _, strict := range []bool{false, true} {
		for _, format := range []Format{YAML, JSON} {
			got, err := decodeTexts(format, defaults, strict, base, `{"limits": {"a": null}, "pools": {"old": null}}`)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
		got, err := decodeTexts(YAML, defaults, strict, "limits: {b: 1}\npools: {}", "limits:\n  a:\n  b:\npools:\n  new:\n    # size: 1\n")
		require.NoError(t, err)
		assert.Equal(t, settings{Limits: map[string]int{"a": 5, "b": 1}, Pools: map[string]pool{}}, got)
	}
}

// A set is written as a list, and an endpoint as its host alone.
type (
	set      map[string]bool
	endpoint struct{ Host, Port string }
)

func (s *set) UnmarshalJSON(text []byte) error { return yaml.Unmarshal(text, s) }

func (s *set) UnmarshalYAML(n *yaml.Node) error {
	*s = set{}
	for _, member := range n.Content {
		(*s)[member.Value] = true
	}
	return nil
}

func (e *endpoint) UnmarshalJSON(text []byte) error  { return json.Unmarshal(text, &e.Host) }
func (e *endpoint) UnmarshalYAML(n *yaml.Node) error { return n.Decode(&e.Host) }

func TestTypesThatDecodeThemselvesAreReplacedWhole(t *testing.T) {
	t.Parallel()
	type custom struct {
		Allow, Kept set
		Main        endpoint
		Spare       *endpoint
		Named       map[string]endpoint
	}
	old := endpoint{"old", "1"}
	defaults := custom{set{"guest": true}, set{"k": true}, old, &old, map[string]endpoint{"a": old, "b": old}}
	want := custom{set{"admin": true}, set{"k": true}, endpoint{Host: "m"}, &endpoint{}, map[string]endpoint{"a": {}, "b": old}}
	for name, format := range formats {
		got, err := decodeTexts(format, defaults, false, `{"allow": ["admin"], "main": "m", "spare": "", "named": {"a": ""}}`)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
		whole, err := decodeTexts(format, defaults.Allow, false, `["admin"]`)
		require.NoError(t, err, name)
		assert.Equal(t, want.Allow, whole, name)
	}
}

func TestStrictTakesEveryStyleOfText(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"|\n\n    text\n": "\ntext\n", "|2\n      a\n    b\n": "  a\nb\n", ">\n    a\n     b\n": "a\n b\n", "|-\n    1\n": "1", "a\n\n    b\n": "a\nb",
	} {
		got, err := decodeTexts(YAML, settings{}, true, "{id: 1}", "list:\n- host: "+text)
		require.NoError(t, err, text)
		assert.Equal(t, []pool{{Host: want}}, got.List)
	}
}

func TestJSONOverlayIgnoresCaseWhereTheDecoderDoes(t *testing.T) {
	t.Parallel()
	got, err := decodeTexts(JSON, settings{Name: "default"}, true,
		`{"id": 1, "Id": 2, "name": "n", "limits": {"a": 1}, "pools": {"x": {"host": "h", "size": 1}}}`,
		`{"id": 3, "NAME": null, "Limits": {"A": 2}, "Pools": {"x": {"Size": 2}}}`)
	require.NoError(t, err)
	assert.Equal(t, settings{ID: 3, Name: "default", Limits: map[string]int{"a": 1, "A": 2}, Pools: map[string]pool{"x": {"h", 2, false}}}, got)
}

func TestFaultInALargeDocumentIsNamedExactly(t *testing.T) {
	t.Parallel()
	type level struct {
		A     *level
		B     int
		Sizes map[string]int `yaml:",inline"`
	}
	var wide strings.Builder
	for i := range 9000 {
		fmt.Fprintf(&wide, "k%d: 1,\n", i)
	}
	_, err := decodeTexts(YAML, level{}, true, strings.Repeat("{b: 1, a: ", 40)+"{"+wide.String()+"z: bad}"+strings.Repeat("}", 40))
	require.ErrorContains(t, err, `line 9001, key "`+strings.Repeat("a.", 40)+`z"`)
}

func TestCheckSurvivesABadFormat(t *testing.T) {
	t.Parallel()
	panicky := func([]byte, any) error { panic("oops") }
	require.ErrorIs(t, Check(nil, []byte("a")), client.ErrBadArguments)
	require.ErrorIs(t, Check(panicky, []byte("a")), ErrInvalid)
	require.ErrorIs(t, Publish(t.Context(), nil, "/a", []byte("a"), WithCheck(nil)), client.ErrBadArguments)
	require.ErrorIs(t, Publish(t.Context(), nil, "/a", []byte("a"), WithCheck(panicky)), ErrInvalid)
}
