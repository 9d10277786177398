package counter

import (
	"encoding/binary"
	"fmt"
)

// A width is the number of bytes in which a value is stored, big-endian.
type width int

const (
	width32 width = 4
	width64 width = 8
)

func (w width) holds(value int64) bool { return w == width64 || value == int64(int32(value)) }

func (w width) add(old, delta int64) (int64, error) {
	if sum := old + delta; (sum > old) == (delta > 0) && w.holds(sum) {
		return sum, nil
	}
	return 0, fmt.Errorf("%w: %d%+d", ErrOverflow, old, delta)
}

func (w width) check(value int64) error {
	if !w.holds(value) {
		return fmt.Errorf("%w: %d does not fit in %d bytes", ErrOverflow, value, w)
	}
	return nil
}

func (w width) encode(value int64) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(value))[width64-w:]
}

func (w width) decode(data []byte) (int64, error) {
	switch {
	case len(data) == 0: // as Curator reads it
		return 0, nil
	case len(data) != int(w):
		return 0, fmt.Errorf("%w: it has %d bytes, not %d", ErrMalformed, len(data), w)
	case w == width32:
		return int64(int32(binary.BigEndian.Uint32(data))), nil
	}
	return int64(binary.BigEndian.Uint64(data)), nil
}
