// Package sequence reads the numbers that a server appends to sequential nodes.
package sequence

import (
	"math"
	"strconv"
)

const (
	// Digits is the width to which the server pads a number.
	Digits = 10
	// Last is the number at which the server stops counting. It gives that one to
	// every further child.
	Last = math.MaxInt32
)

// Next returns the number that a node's next child gets, which is how many children
// it has had. A deletion raises one of the arguments and lowers the other.
func Next(childVersion int32, children int) int64 {
	return int64(uint32(childVersion)+uint32(children)) / 2
}

// Number returns the number at the end of name. That alone does not make the node
// sequential, since any name may end in digits: the number must be below Next too.
func Number(name string) (number int64, ok bool) {
	if len(name) < Digits {
		return 0, false
	}
	digits := name[len(name)-Digits:]
	for _, digit := range digits {
		if digit < '0' || digit > '9' {
			return 0, false
		}
	}
	number, err := strconv.ParseInt(digits, 10, 64)
	return number, err == nil
}
