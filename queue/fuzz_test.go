package queue

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzFrame(f *testing.F) {
	framed := layout{framed: true}
	f.Add(framed.encode([]byte("hi"), nil))
	f.Add([]byte(frameHeader + "\x01\xff\xff\xff\xff\x02"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if items, err := framed.decode(data); err == nil {
			require.Equal(t, data, framed.encode(items...), "nothing was dropped")
		}
		items, err := framed.decode(framed.encode(data))
		require.NoError(t, err)
		require.Equal(t, [][]byte{append([]byte{}, data...)}, items)
	})
}

func FuzzItemName(f *testing.F) {
	f.Add("queue-|18BCFE56800|0000000000.01")
	f.Add("queue-0FFFFFFFF0000000001")
	f.Fuzz(func(t *testing.T, name string) {
		if e := parseName(name, "queue-"); e != nil {
			require.Equal(t, name, e.name)
			require.Regexp(t, `^\d{10}`, e.number)
		}
	})
}
