package schedule

import (
	"strings"
	"time"
)

// longestExpression is in bytes. The expression is stored in the record.
const longestExpression = 1024

// Cron falls due when the clocks of a time zone match a crontab expression: five fields, as
// in "30 2 * * MON-FRI", or a name such as "@daily". An expression that matches no date is
// invalid.
//
// When the clocks change, a time that they skip is due at the change, and one that they
// show twice is due the first time. An expression that matches every hour, such as
// "*/15 * * * *", simply follows the clocks, and so keeps its pace.
//
// The fields are the minute, the hour, the day of the month, the month and the day of the week.
// They take lists, ranges, steps and three-letter names, and Sunday is 0 or 7. A range can wrap round,
// as in "22-2" or "FRI-MON". "L" is the last day of the month, "FRIL" its last Friday, and "FRI#2" its
// second. The names are @hourly, @daily, @weekly, @monthly and @yearly.
//
// If neither day field is a plain "*", a day needs to match only one of them. A stepped "*" in one of
// them is then invalid, because crontab and Kubernetes read it differently.
//
// Avoid time.Local, which can differ between replicas. If your container image has no time zones,
// import time/tzdata.
func Cron(expression string, zone *time.Location) Spec {
	expression = strings.Join(strings.Fields(expression), " ")
	switch {
	case zone == nil:
		return invalidSpec("a cron expression needs a time zone")
	case strings.Contains(expression, "TZ="):
		return invalidSpec("cron expression %.100q: give the time zone apart from the expression", expression)
	case len(expression) > longestExpression:
		return invalidSpec("cron expression %.100q is too long", expression)
	}
	readings, err := parsePattern(expression)
	if err != nil {
		return invalidSpec("cron expression %.100q: %v", expression, err)
	}
	if readings.next(time.Unix(0, 0).UTC()).IsZero() {
		return invalidSpec("cron expression %.100q matches no date", expression)
	}
	const allHours = 1<<24 - 1
	times := crontab{pattern: readings, zone: zone, everyHour: readings.hours == allHours}
	return Spec{times: times, zone: zone, text: expression + " in " + zone.String()}
}

// A crontab finds the instants at which the clocks of a zone show the readings of a pattern.
type crontab struct {
	pattern   *pattern
	zone      *time.Location
	everyHour bool
}

// next goes through the spans in which the zone's offset is constant, until one has a match.
func (c crontab) next(t time.Time) time.Time {
	t = t.In(c.zone)
	passed := reading(t)
	if start, _ := t.ZoneBounds(); !c.everyHour && !start.IsZero() {
		passed = later(passed, reading(start.Add(-1))) // The clocks may have been further already.
	}
	for {
		_, offset := t.Zone()
		due := c.pattern.next(passed).Add(-time.Duration(offset) * time.Second)
		end := offsetEnd(t)
		if end.IsZero() || due.Before(end) {
			return later(due, t) // A skipped reading lies before the span.
		}
		t = end
		if c.everyHour {
			passed = reading(t).Add(-1)
		}
	}
}

// lastN looks back twice as far each time, so its cost follows n and not the time since first.
func (c crontab) lastN(first, end time.Time, n int) time.Time {
	if int64(n) > (end.Unix()-first.Unix())/60+1 { // There are not that many minutes.
		return first
	}
	for seconds := int64(60); ; seconds *= 2 {
		from, count := later(first, c.next(time.Unix(end.Unix()-seconds, 0))), 0
		for t := from; !t.After(end); t = c.next(t) {
			count++
		}
		if count >= n || from.Equal(first) {
			for range count - n {
				from = c.next(from)
			}
			return from
		}
	}
}

func (c crontab) count(first, end time.Time) (n int) {
	for t := first; t.Before(end) && n < mostCounted; t = c.next(t) {
		n++
	}
	return n
}

// reading returns what the clocks of t's zone show, as a time in UTC.
func reading(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// offsetEnd returns a time after t until which its zone keeps its offset, or zero if it always does.
func offsetEnd(t time.Time) time.Time {
	_, end := t.ZoneBounds()
	if !end.IsZero() && !end.After(t) {
		// Where a zone has a rule in place of a table, ZoneBounds ends a leap year a day early.
		return end.Add(24 * time.Hour)
	}
	return end
}
