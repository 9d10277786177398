package schedule

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// A valueSet has one bit for each value that a field matches.
type valueSet uint64

func (s valueSet) has(value int) bool { return s>>value&1 != 0 }

// from returns the first value that is at least that, or 64 or more if there is none.
func (s valueSet) from(value int) int { return value + bits.TrailingZeros64(uint64(s>>value)) }

// A field is one of the five parts of a cron expression.
type field struct {
	name     string
	min, max int
	names    []string // of the values from min on
}

var (
	minuteField  = field{"minute", 0, 59, nil}
	hourField    = field{"hour", 0, 23, nil}
	dayField     = field{"day of the month", 1, 31, nil}
	monthField   = field{"month", 1, 12, strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")}
	weekdayField = field{"day of the week", 0, 6, strings.Fields("SUN MON TUE WED THU FRI SAT")}
)

// sunday is the second number of that day. It may end a range, as in "5-7".
const sunday = 7

func (f field) size() int { return f.max - f.min + 1 }

// wrap brings a value that is past the end back into the field.
func (f field) wrap(value int) int { return f.min + (value-f.min)%f.size() }

// parse reads a list of ranges.
func (f field) parse(items []string) (values valueSet, _ error) {
	for _, item := range items {
		more, err := f.parseRange(item)
		if err != nil {
			return 0, f.fail(item, err)
		}
		values |= more
	}
	return values, nil
}

func (f field) fail(item string, err error) error {
	return fmt.Errorf("%s %.20q: %w", f.name, item, err)
}

// parseRange reads "*", "a" or "a-b", with or without "/step". A range may wrap round, as "22-2" does.
func (f field) parseRange(item string) (values valueSet, err error) {
	span, stepText, stepped := strings.Cut(item, "/")
	step := 1
	if stepped {
		step, err = number(stepText)
		if err != nil || step == 0 {
			return 0, errors.New("a step must be a number above 0")
		}
	}
	first, last, err := f.parseSpan(span, stepped)
	if err != nil {
		return 0, err
	}
	if last < first {
		last += f.size()
	}
	for value := first; value <= last; value += step {
		values |= 1 << f.wrap(value)
	}
	return values, nil
}

func (f field) parseSpan(span string, stepped bool) (first, last int, err error) {
	if span == "*" || span == "?" {
		return f.min, f.max, nil
	}
	firstText, lastText, isRange := strings.Cut(span, "-")
	first, err = f.parseValue(firstText)
	switch {
	case err != nil:
		return 0, 0, err
	case isRange:
		last, err = f.parseValue(lastText)
		return first, last, err
	case stepped:
		return f.wrap(first), f.max, nil
	default:
		return first, first, nil
	}
}

func (f field) parseValue(text string) (int, error) {
	if i := slices.Index(f.names, text); i >= 0 {
		return f.min + i, nil
	}
	most := f.max
	if f.name == weekdayField.name {
		most = sunday
	}
	value, err := number(text)
	if err != nil || value < f.min || value > most {
		return 0, fmt.Errorf("%.20q is no value from %d to %d", text, f.min, most)
	}
	return value, nil
}

func number(text string) (int, error) {
	n, err := strconv.ParseUint(text, 10, 16)
	return int(n), err
}
