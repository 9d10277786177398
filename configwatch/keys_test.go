package configwatch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/configwatch/internal/tree"
)

func expectDecoded[T any](t *testing.T, format Format, want T, texts ...string) {
	t.Helper()
	got, err := decodeTexts(format, *new(T), false, texts...)
	if assert.NoError(t, err, texts) {
		assert.Equal(t, want, got, texts)
	}
}

func TestAKeyThatTheLibraryKnowsComesFirst(t *testing.T) {
	t.Parallel()
	type record struct{ ID int }
	for _, format := range []Format{YAML, JSON} {
		expectDecoded(t, format, record{1}, `{"id": 1, "_id": 2}`)
		expectDecoded(t, format, record{2}, `{"id": 1}`, `{"_id": 2}`)
		_, err := decodeTexts(format, record{}, true, `{"_id": 2, "id": 1}`)
		require.ErrorContains(t, err, `key "_id": the key is unknown`)
	}
	type twins struct {
		Legacy int `json:"user_id"`
		UserID int
	}
	expectDecoded(t, JSON, twins{UserID: 1}, `{"userid": 1}`)

	type untagged struct{ N int }
	type tagged struct {
		M int `json:"N"`
	}
	type both struct {
		untagged
		tagged
	}
	expectDecoded(t, JSON, both{tagged: tagged{1}}, `{"N": 1}`)

	type open struct {
		Port   int
		DB     database
		Others map[string]int `yaml:",inline"`
	}
	expectDecoded(t, YAML, open{Others: map[string]int{"PORT": 1, "db.x": 2}}, "PORT: 1\ndb.x: 2")
}

func TestANullKeyIsNoEmptyString(t *testing.T) {
	t.Parallel()
	expectDecoded(t, YAML, map[string]int{"": 1}, "'': 1\nnull: 2")
	expectDecoded(t, YAML, map[any]int{nil: 2}, "null: 2")
}

type weights struct{ byName map[string]int }

func (w *weights) UnmarshalYAML(decode func(any) error) error {
	w.byName = make(map[string]int)
	return decode(w.byName)
}

func TestACallbackTakesAMapThatIsNoPointer(t *testing.T) {
	t.Parallel()
	expectDecoded(t, YAML, weights{map[string]int{"a": 1, "b": 2}}, "a: 1", "b: 2")
}

func TestAVariableMustLeadToAField(t *testing.T) {
	t.Parallel()
	type service struct {
		TLS    *struct{ Cert string }
		DB     struct{ PoolSize int }
		DBPool struct{ Name string }
	}
	l := loader[service]{format: YAML, env: tree.Environment([]string{"SHOP_TLS_SERVICE_HOST=x", "SHOP_DB_POOL_SIZE=2"}, "SHOP_")}
	got, err := l.decode([]Document{{Data: []byte("{}")}})
	require.NoError(t, err)
	assert.Nil(t, got.TLS)
	assert.Equal(t, 2, got.DB.PoolSize)
}

func TestAnEmptyElementIsNoZero(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"ports=1,", "ports=1, ,2", "ports[0]=1\nports[1]="} {
		_, err := decodeTexts(Properties, shop{}, false, text)
		require.ErrorContains(t, err, `key "ports[1]": the value does not fit the type int; it is empty`, text)
	}
	expectDecoded(t, Properties, shop{Hosts: []string{"a", ""}}, "hosts=a,")
}

func TestAVariableIsNotLostBesideALongerOne(t *testing.T) {
	t.Parallel()
	l := loader[shop]{format: YAML, env: tree.Environment([]string{"SHOP_EXTRA_A=1", "SHOP_EXTRA_A_B=2"}, "SHOP_")}
	got, err := l.decode([]Document{{Data: []byte("{}")}})
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"a": "1", "a.b": "2"}, got.Extra)
}
