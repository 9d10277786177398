package configwatch_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func gzippedYAML(data []byte, v any) error {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	text, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	return configwatch.YAML(text, v)
}

// gzipped does not compress, so that the text's bytes are in the result.
func gzipped(t *testing.T, text string) string {
	var out bytes.Buffer
	w, err := gzip.NewWriterLevel(&out, gzip.NoCompression)
	require.NoError(t, err)
	_, err = io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func TestDocumentsSurvivePublishAndTheCacheFile(t *testing.T) {
	t.Parallel()
	verbatim := func(data []byte, v any) error {
		return configwatch.YAML(fmt.Appendf(nil, "host: %q", data), v)
	}
	const windowsYAML, windowsJSON = "\ufeff# c\r\nhost: |\r\n  a\r\n  b\r\n", "\ufeff{\r\n\"host\": \"a\"\r\n}\r\n"
	for name, test := range map[string]struct {
		format     configwatch.Format
		data, want string
	}{
		"gzip":                 {gzippedYAML, gzipped(t, windowsYAML), "a\nb\n"},
		"binary that is UTF-8": {verbatim, "\n\r\n\vhello world", "\n\r\n\vhello world"},
		"UTF-16":               {configwatch.YAML, "\xfe\xff\x00h\x00o\x00s\x00t\x00:\x00 \r\n", "\u0d0a"},
		"YAML":                 {configwatch.YAML, windowsYAML, "a\nb\n"},
		"yaml.Unmarshal":       {yaml.Unmarshal, windowsYAML, "a\nb\n"},
		"JSON":                 {configwatch.JSON, windowsJSON, "a"},
		"json.Unmarshal":       {json.Unmarshal, windowsJSON, "a"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
			cached := configwatch.WithCacheFile(filepath.Join(t.TempDir(), "cache"))
			expect := func(fromCache bool) {
				cfg, err := configwatch.Watch[server](ctx, c, common, test.format, cached)
				require.NoError(t, err)
				defer cfg.Close()
				assert.Equal(t, test.want, cfg.Get().Host)
				assert.Equal(t, fromCache, cfg.Status().FromCache)
			}
			require.NoError(t, configwatch.Publish(ctx, c, common, []byte(test.data), configwatch.WithCheck(test.format)))
			expect(false)
			require.NoError(t, c.Delete(ctx, common, 0))
			expect(true)
		})
	}
}
