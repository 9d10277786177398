package configwatch_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func TestCheckedPublishTakesOnlyAMapping(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	refused := func(format configwatch.Format, texts ...string) {
		for _, text := range texts {
			err := configwatch.Publish(ctx, c, common, []byte(text), configwatch.WithCheck(format))
			if assert.ErrorIs(t, err, configwatch.ErrInvalid, text) {
				assert.ErrorContains(t, err, "not a mapping")
				assert.NotContains(t, err.Error(), "hunter2")
			}
		}
	}
	for _, format := range []configwatch.Format{configwatch.YAML, yaml.Unmarshal, configwatch.JSON, json.Unmarshal} {
		require.NoError(t, configwatch.Publish(ctx, c, common, []byte(`{"port": 1}`), configwatch.WithCheck(format)))
		require.NoError(t, configwatch.Check(format, []byte("{}")))
		refused(format, `"hunter2"`, "9090", "18446744073709551615", "1.5", "true", "[]", `[{"port": 2}]`)
	}
	refused(configwatch.YAML, "port=9090\npassword=hunter2\n", "port:9090", "- port: 2", "2024-01-02", "!!binary aGk=")
	assert.Equal(t, 1, watch(t, c).Get().Port)

	publish(t, c, own, "[a, b]")
	list, err := configwatch.Watch[[]string](ctx, c, own, configwatch.YAML)
	require.NoError(t, err)
	defer list.Close()
	assert.Equal(t, []string{"a", "b"}, list.Get())
}
