package counter_test

import (
	"encoding/binary"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/internal/test/testkit"
)

// words are texts that have the width of a counter.
var words = []string{"disabled", `{"n":12}`, "enabled\n", "zürich!", "a: 1\r\nb:", "true", "1000", "ét!"}

// widthOf returns the options of a counter with as many bytes as data has, and data's value in it.
func widthOf(data string) ([]counter.Option, int64) {
	if len(data) == 4 {
		return []counter.Option{counter.WithInt32()}, int64(int32(binary.BigEndian.Uint32([]byte(data))))
	}
	return nil, int64(binary.BigEndian.Uint64([]byte(data)))
}

func TestANodeThatWasCreatedWithTextIsRefusedAndKept(t *testing.T) {
	for _, text := range words {
		t.Run(text, func(t *testing.T) {
			var log testkit.Log
			ctx, rig, _ := setUp(t, log.Option(slog.LevelWarn))
			opts, value := widthOf(text)
			c := counter.New(rig.Client, hits, opts...)
			_, err := rig.Direct.Create(ctx, hits, []byte(text), client.WithParents())
			require.NoError(t, err)

			_, getErr := c.Get(ctx)
			_, addErr := c.Add(ctx, 1)
			_, swapErr := c.CompareAndSet(ctx, value, 1)
			_, nextErr := counter.NewIDs(rig.Client, hits, 10, opts...).Next(ctx)
			for _, err := range []error{getErr, addErr, swapErr, nextErr, c.Set(ctx, 1)} {
				require.ErrorIs(t, err, counter.ErrMalformed)
				require.ErrorContains(t, err, "text")
			}
			values := c.Observe(ctx)
			testkit.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, log.String(), "text") })
			assert.Empty(t, values)

			data, _, err := rig.Direct.Get(ctx, hits)
			require.NoError(t, err)
			assert.Equal(t, text, string(data))
		})
	}
}

func TestACountersOwnValueIsReadEvenIfItSpellsAWord(t *testing.T) {
	for _, text := range words {
		t.Run(text, func(t *testing.T) {
			ctx, rig, _ := setUp(t)
			opts, value := widthOf(text)
			require.NoError(t, counter.New(rig.Direct, hits, opts...).Set(ctx, value))
			c := counter.New(rig.Client, hits, opts...)
			assert.Equal(t, value, get(t, c))
			assert.Equal(t, value, testkit.Receive(t, c.Observe(ctx)))
			assert.Equal(t, value+1, add(t, c, 1))
		})
	}
}

// Curator creates a counter's node with its first value.
func TestANodeThatWasCreatedWithANumberIsRead(t *testing.T) {
	for _, data := range []string{"\x00\x00\x00A", "\xff\xff\xff\xff", "\x3b\x9a\xca\x00", "\x00\x00\x00\x00text", "\x7f\xff\xff\xff\xff\xff\xff\x00"} {
		opts, value := widthOf(data)
		t.Run("", func(t *testing.T) {
			ctx, rig, _ := setUp(t)
			_, err := rig.Direct.Create(ctx, hits, []byte(data), client.WithParents())
			require.NoError(t, err)
			assert.Equal(t, value+1, add(t, counter.New(rig.Client, hits, opts...), 1))
		})
	}
}
