package tree

import (
	"cmp"
	"encoding"
	"math/big"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

var (
	anyType      = reflect.TypeFor[any]()
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()

	booleans = map[string]bool{"true": true, "on": true, "yes": true, "1": true, "false": false, "off": false, "no": false, "0": false}
	hexMark  = regexp.MustCompile(`^(-?)(?:0[xX]|#)`)
)

// bindText converts a property's value as Spring does. Only a string keeps the space around it.
func (b binder) bindText(v reflect.Value, n *node) (err error) {
	t, text, fits := v.Type(), strings.TrimSpace(n.value.text), true
	switch kind := v.Kind(); {
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && !readsText(t):
		v.SetBytes([]byte(n.value.text))
	case IsGzip([]byte(text[:min(len(text), 2)])):
		return n.fail("the data is gzip, and a property must be plain text", nil)
	case !utf8.ValidString(text):
		return n.fail(errNotUTF8.Error(), errNotUTF8)
	case readsText(t):
		v.SetZero()
		if err := v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text)); err != nil {
			return n.fail(Redact(err.Error(), text), err)
		}
	case kind == reflect.String:
		v.SetString(n.value.text)
	case kind == reflect.Interface && t.NumMethod() == 0:
		v.Set(reflect.ValueOf(n.value.text))
	case kind == reflect.Slice, kind == reflect.Array:
		return b.bindCommaList(v, n, text)
	case kind == reflect.Bool:
		var value bool
		value, fits = booleans[strings.ToLower(text)]
		v.SetBool(value)
	case v.CanFloat():
		var value float64
		value, err = strconv.ParseFloat(text, t.Bits())
		v.SetFloat(value)
	case v.CanInt(), v.CanUint():
		err = setInteger(v, text)
	default:
		fits = false
	}
	if err != nil || !fits {
		return n.misfit(t, hintFor(text), err)
	}
	return nil
}

// hintFor names the likely mistake in a text that is no number.
func hintFor(text string) string {
	switch {
	case strings.Contains(text, " #"):
		return "; a comment needs a line to itself"
	case strings.ContainsAny(text, `"'`):
		return "; quotes are part of a property's value"
	}
	return ""
}

// setInteger takes no leading zero for octal, since Spring does not.
func setInteger(v reflect.Value, text string) error {
	base := 10
	if hexMark.MatchString(text) {
		text, base = hexMark.ReplaceAllString(text, "$1"), 16
	}
	if v.CanUint() {
		value, err := strconv.ParseUint(strings.TrimPrefix(text, "+"), base, v.Type().Bits())
		v.SetUint(value)
		return err
	}
	value, err := strconv.ParseInt(text, base, v.Type().Bits())
	v.SetInt(value)
	return err
}

// bindCommaList binds the parts of a text as the elements of a list. Empty text is an empty list.
func (b binder) bindCommaList(v reflect.Value, n *node, text string) error {
	if err := b.usage.add(strings.Count(text, ","), 0); err != nil {
		return n.fail(err.Error(), err)
	}
	all := &node{kind: sequence, source: n.source, line: n.line, path: n.path}
	for part := range strings.SplitSeq(text, ",") {
		element := *n
		if text != "" {
			element.value.text = strings.TrimSpace(part)
			all.children = append(all.children, &element)
		}
	}
	return b.bindList(v, all)
}

var timeLayouts = []string{"2006-1-2T15:4:5Z07:00", "2006-1-2T15:4:5Z0700", "2006-1-2T15:4:5Z07", "2006-1-2T15:4:5", "2006-1-2"}

// bindTemporal reads a time or a duration, in the same way for every syntax.
func bindTemporal(v reflect.Value, n *node) error {
	text := strings.TrimSpace(n.value.text)
	if v.Type() == timeType {
		text = strings.ReplaceAll(strings.Replace(strings.ToUpper(text), " ", "T", 1), " ", "")
		for _, layout := range timeLayouts {
			if value, err := time.Parse(layout, text); err == nil {
				v.Set(reflect.ValueOf(value))
				return nil
			}
		}
		return n.misfit(timeType, `; it needs a date that exists, as in "2024-03-05" or "2024-03-05T10:00:00Z"`, nil)
	}
	switch count, err := strconv.ParseInt(text, 10, 64); {
	case err != nil:
	case n.source.Syntax == Properties: // Spring's unit
		text += "ms"
	case n.source.Syntax == JSON && n.value.tag != stringTag && count%int64(time.Millisecond) == 0:
		text += "ns" // json.Marshal writes a usual duration so, and a forgotten unit seldom gives such a number
	}
	value, ok := parseDuration(strings.ToLower(text))
	v.SetInt(int64(value))
	if !ok {
		return n.misfit(durationType, cmp.Or(hintFor(text), `; it needs a unit, as in "2s", "7d" or "PT2M", and must be under 292 years`), nil)
	}
	return nil
}

var (
	wholeDays = regexp.MustCompile(`^[+-]?\d+d$`)
	iso8601   = regexp.MustCompile(`^([+-]?)p(?:([+-]?\d+)d)?(?:t([+-]?\d+h)?([+-]?\d+m)?([+-]?\d+(?:[.,]\d*)?s)?)?$`)
)

// parseDuration reads what Go does, whole days, and what Java's Duration.parse does.
func parseDuration(text string) (time.Duration, bool) {
	if wholeDays.MatchString(text) {
		text = "p" + text
	}
	match := iso8601.FindStringSubmatch(text)
	if match == nil || strings.HasSuffix(text, "p") || strings.HasSuffix(text, "t") {
		value, err := time.ParseDuration(text)
		return value, err == nil
	}
	sum := new(big.Int)
	for i, part := range []string{cmp.Or(match[2], "0") + "h", match[3], match[4], match[5]} {
		value, err := time.ParseDuration(strings.Replace(cmp.Or(part, "0"), ",", ".", 1))
		if err != nil {
			return 0, false
		}
		sum.Add(sum, big.NewInt(int64(value)))
		if i == 0 { // the days were read as hours
			sum.Mul(sum, big.NewInt(24))
		}
	}
	if match[1] == "-" {
		sum.Neg(sum)
	}
	return time.Duration(sum.Int64()), sum.IsInt64()
}
