package schedule

import (
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

// cronParser reads the five fields of a crontab, where a day matches if either of two
// restricted day fields does. The 29th of February can be eight years away.
var cronParser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.DowOrDom | cron.Descriptor).
	WithMaxSearchYears(8)

// Cron falls due when the clocks of a time zone match a crontab expression: five fields, as
// in "30 2 * * MON-FRI", or a name such as "@daily". An expression that matches no date is
// invalid.
//
// When the clocks change, a time that they skip is due at the change, and one that they
// show twice is due the first time. An expression that matches every hour, such as
// "*/15 * * * *", simply follows the clocks, and so keeps its pace.
//
// The fields are the minute, the hour, the day of the month, the month and the day of the week.
// They take lists, ranges, steps and three-letter names, and Sunday is 0 or 7. If neither day field
// is a plain "*", a day needs to match only one of them. The names are @hourly, @daily, @weekly,
// @monthly and @yearly. A step that spans its whole field, such as "*/60" for minutes, is invalid,
// so write "0" instead. The fields are parsed by github.com/netresearch/go-cron.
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
	}
	parsed, err := cronParser.Parse(expression)
	if err != nil {
		return invalidSpec("cron expression %.100q: %v", expression, err)
	}
	fields, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return invalidSpec("cron expression %.100q: an interval is no cron expression", expression)
	}
	if fields.Next(time.Unix(0, 0).UTC()).IsZero() {
		return invalidSpec("cron expression %.100q matches no date", expression)
	}
	const allHours = 1<<24 - 1
	times := crontab{fields: fields, zone: zone, everyHour: fields.Hour&allHours == allHours}
	return Spec{times: times, zone: zone, text: expression + " in " + zone.String()}
}

// A crontab asks the parser only about readings of the clock, which it passes as times in
// UTC. It finds their instants itself, because the parser loses or repeats some when the
// clocks change.
type crontab struct {
	fields    *cron.SpecSchedule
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
		due := c.fields.Next(passed).Add(-time.Duration(offset) * time.Second)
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
