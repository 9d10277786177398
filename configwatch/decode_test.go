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
	return decode(format, docs, defaults, strict)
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
	got, err := decodeTexts(YAML, defaults, false, "x: {Size: 5}")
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
		{"YAML", "id: 1\n\nname: *hunter2\ndebug: true\n", "line 3: unknown anchor"},
		{"YAML", "id: 1\nmain:\n  host: h\n  size: 1\n name: hunter2\ndebug: true\n", "line 5: did not find expected key"},
		{"YAML", "main:\n\thost: hunter2\n", "line 2: found character that cannot start any token; there is a tab"},
		{"YAML", "id:\u00a01\nname: hunter2\n", "there is a no-break space"},
		{"YAML", "main:\n\u00a0host: hunter2\n", "line 2: the key is indented with a no-break space"},
		{"YAML", "id: \"1\"\n", "int64; it is written as text"},
		{"YAML", "name: a: hunter2\n", "line 1: mapping values are not allowed"},
		{"YAML", "id: 1\nname: hunter2\xff\n", "line 2: invalid leading UTF-8"},
		{"YAML", "id: 1\nid: 2\n", `line 2: the key "id" is already on line 1`},
		{"YAML", "id: 1\n---\nid: 2\n", "line 3: a second YAML document"},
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
		_, err := decodeTexts(formats[test.format], settings{}, true, good, test.text, "{}")
		require.ErrorIs(t, err, ErrInvalid, test.text)
		assert.Contains(t, err.Error(), `configuration "/1"`)
		assert.Contains(t, err.Error(), test.want)
		assert.NotContains(t, err.Error(), "hunter")
	}
}

func TestCheckRefusesWhatIsEmptyOrPastALimit(t *testing.T) {
	t.Parallel()
	bomb, wide := "a0: &a0 [x, x]\n", new(strings.Builder)
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for i := range maxKeys + 1 {
		fmt.Fprintf(wide, "k%d: 1\n", i)
	}
	nested := strings.Repeat("[", 200) + strings.Repeat("]", 200)
	for text, want := range map[string]error{
		"": ErrEmpty, "\ufeff\r\n": ErrEmpty, "# comment": ErrEmpty, "---\n": ErrEmpty, "null": ErrEmpty,
		bomb: errTooLarge, "a: &a [*a]": errTooDeep, nested: errTooDeep, wide.String(): errTooWide,
		"a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 200) + "]": errTooLarge,
	} {
		require.ErrorIs(t, Check(YAML, []byte(text)), want)
	}
	require.ErrorIs(t, Check(JSON, []byte(nested)), errTooDeep)
	require.ErrorIs(t, Check(JSON, []byte(strings.Repeat("[", 1<<20))), ErrInvalid)
	require.NoError(t, Check(YAML, []byte("a: 1")))
}
