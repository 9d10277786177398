package counter_test

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/counter"
)

var eightByteNumbers = []string{"10000000", "99999999", "-1000000", "1234.567", "-0.03125", "1.25e+16", "-2.5e-07", "1.5e+300"}

func TestTextIsRefusedAndKept(t *testing.T) {
	for _, text := range append([]string{"7", "1000", "-inf", "0.5", "100000000", "ten\n"}, eightByteNumbers...) {
		t.Run(text, func(t *testing.T) {
			ctx, rig, c := setUp(t)
			_, err := rig.Direct.Create(ctx, hits, []byte(text), client.WithParents())
			require.NoError(t, err)
			_, getErr := c.Get(ctx)
			_, addErr := c.Add(ctx, 10)
			_, swapErr := c.CompareAndSet(ctx, 0, 1)
			_, nextErr := counter.NewIDs(rig.Client, hits, 10).Next(ctx)
			for _, err := range []error{getErr, addErr, swapErr, nextErr, c.Set(ctx, 1)} {
				require.ErrorIs(t, err, counter.ErrMalformed)
				require.ErrorContains(t, err, "text")
			}
			data, stat, err := rig.Direct.Get(ctx, hits)
			require.NoError(t, err)
			assert.Equal(t, text, string(data))
			assert.Zero(t, stat.Version)
		})
	}
}

func TestValueThatReadsAsTextIsNeverWritten(t *testing.T) {
	ctx, _, c := setUp(t)
	add(t, c, 1)
	for _, text := range eightByteNumbers {
		value := int64(binary.BigEndian.Uint64([]byte(text)))
		_, addErr := c.Add(ctx, value-1)
		_, swapErr := c.CompareAndSet(ctx, 1, value)
		for _, err := range []error{addErr, swapErr, c.Set(ctx, value)} {
			require.ErrorIs(t, err, counter.ErrOverflow, text)
			require.ErrorContains(t, err, "text")
		}
	}
	assert.EqualValues(t, 1, get(t, c))

	letters := int64(binary.BigEndian.Uint64([]byte("abcdefgh")))
	require.NoError(t, c.Set(ctx, letters))
	assert.Equal(t, letters, get(t, c))
}

func TestInt32CountsThroughValuesThatReadAsText(t *testing.T) {
	ctx, rig, _ := setUp(t)
	c, value := counter.New(rig.Client, hits, counter.WithInt32()), int64(binary.BigEndian.Uint32([]byte("1000")))
	add(t, c, value-1)
	assert.Equal(t, value, add(t, c, 1))
	assert.Equal(t, value, get(t, c))

	_, err := rig.Direct.Set(ctx, hits, []byte("10000000"), client.AnyVersion)
	require.NoError(t, err)
	_, err = c.Add(ctx, 1)
	require.ErrorIs(t, err, counter.ErrMalformed)
	require.ErrorContains(t, err, "text")
}
