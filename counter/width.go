package counter

import (
	"encoding/binary"
	"fmt"
	"regexp"
)

// A width is the number of bytes in which a value is stored, big-endian.
type width int

const (
	width32 width = 4
	width64 width = 8
)

var (
	// numeral matches a number as Python prints it, and so as kazoo stores it.
	numeral = regexp.MustCompile(`^-?\d+(\.\d+)?(e[+-]\d+)?$`)
	// printable is wider, so it only explains data that is refused anyway.
	printable = regexp.MustCompile(`^[[:print:][:space:]]+$`)
)

// isText reports whether data of this width is taken for text. Four bytes never
// are: those that spell a number start at 758 million, which counters count through.
func (w width) isText(data []byte) bool { return w == width64 && numeral.Match(data) }

func (w width) add(old, delta int64) (int64, error) {
	sum := old + delta
	if (sum > old) != (delta > 0) {
		return 0, fmt.Errorf("%w: %d%+d", ErrOverflow, old, delta)
	}
	return sum, w.check(sum)
}

// check refuses a value that decode would not give back.
func (w width) check(value int64) error {
	switch data := w.encode(value); {
	case w == width32 && value != int64(int32(value)):
		return fmt.Errorf("%w: %d does not fit in %d bytes", ErrOverflow, value, w)
	case w.isText(data):
		return fmt.Errorf("%w: %d cannot be stored, as its bytes read as the text %q", ErrOverflow, value, data)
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
	case w.isText(data), len(data) != int(w) && printable.Match(data):
		return 0, fmt.Errorf("%w: it has %d bytes of text, as kazoo's default counter does, not a binary integer", ErrMalformed, len(data))
	case len(data) != int(w):
		return 0, fmt.Errorf("%w: it has %d bytes, not %d", ErrMalformed, len(data), w)
	case w == width32:
		return int64(int32(binary.BigEndian.Uint32(data))), nil
	}
	return int64(binary.BigEndian.Uint64(data)), nil
}
