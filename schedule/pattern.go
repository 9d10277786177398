package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A pattern is the readings of a clock that a cron expression matches.
type pattern struct {
	minutes, hours, months valueSet

	days    valueSet
	lastDay bool // of the month

	weekdays     [5]valueSet // by which of its kind in the month a day is
	lastWeekdays valueSet

	eitherDay bool // both day fields are restricted, so a day needs to match only one
}

var shorthands = map[string]string{
	"@HOURLY": "0 * * * *", "@DAILY": "0 0 * * *", "@MIDNIGHT": "0 0 * * *", "@WEEKLY": "0 0 * * 0",
	"@MONTHLY": "0 0 1 * *", "@YEARLY": "0 0 1 1 *", "@ANNUALLY": "0 0 1 1 *",
}

func parsePattern(expression string) (*pattern, error) {
	expression = strings.ToUpper(expression)
	if strings.HasPrefix(expression, "@") {
		expression = shorthands[expression]
		if expression == "" {
			return nil, errors.New("the names are @hourly, @daily, @weekly, @monthly and @yearly; for an interval, use Every")
		}
	}
	var lists [][]string
	for text := range strings.FieldsSeq(expression) {
		lists = append(lists, strings.FieldsFunc(text, func(r rune) bool { return r == ',' }))
	}
	if len(lists) != 5 {
		return nil, fmt.Errorf("it needs 5 fields, found %d", len(lists))
	}
	p := new(pattern)
	var failures [6]error
	p.minutes, failures[0] = minuteField.parse(lists[0])
	p.hours, failures[1] = hourField.parse(lists[1])
	failures[2] = p.parseDays(lists[2])
	p.months, failures[3] = monthField.parse(lists[3])
	failures[4] = p.parseWeekdays(lists[4])
	p.eitherDay, failures[5] = matchesEither(lists[2], lists[4])
	return p, cmp.Or(failures[:]...)
}

func (p *pattern) parseDays(items []string) (err error) {
	p.lastDay = slices.Contains(items, "L")
	p.days, err = dayField.parse(slices.DeleteFunc(slices.Clone(items), func(item string) bool { return item == "L" }))
	return err
}

func (p *pattern) parseWeekdays(items []string) error {
	for _, item := range items {
		if err := p.parseWeekday(item); err != nil {
			return weekdayField.fail(item, err)
		}
	}
	return nil
}

func (p *pattern) parseWeekday(item string) error {
	if day, isLast := strings.CutSuffix(item, "L"); isLast && day != "" {
		value, err := weekdayField.parseValue(day)
		p.lastWeekdays |= 1 << weekdayField.wrap(value)
		return err
	}
	if day, ordinal, isNth := strings.Cut(item, "#"); isNth {
		nth, err := number(ordinal)
		if err != nil || nth < 1 || nth > len(p.weekdays) {
			return errors.New(`"#" needs a number from 1 to 5`)
		}
		value, err := weekdayField.parseValue(day)
		p.weekdays[nth-1] |= 1 << weekdayField.wrap(value)
		return err
	}
	values, err := weekdayField.parseRange(item)
	for nth := range p.weekdays {
		p.weekdays[nth] |= values
	}
	return err
}

// matchesEither reports whether both day fields are restricted. It refuses the one case in which crontab
// and Kubernetes disagree on that.
func matchesEither(days, weekdays []string) (bool, error) {
	isStar := func(item string) bool { return item == "*" || item == "?" || item == "*/1" }
	if slices.ContainsFunc(days, isStar) || slices.ContainsFunc(weekdays, isStar) {
		return false, nil
	}
	startsWithStar := func(items []string) bool { return len(items) > 0 && strings.HasPrefix(items[0], "*") }
	if startsWithStar(days) || startsWithStar(weekdays) {
		return false, errors.New(`a stepped "*" beside another day field is ambiguous; ` +
			`write "* * SUN#1" for the first Sunday, or a range such as "1-31/2" to match either field`)
	}
	return true, nil
}

// next returns the first matching minute after a reading, which is a time in UTC. It returns the zero time
// if there is none.
func (p *pattern) next(after time.Time) time.Time {
	const longestGap = 40 // years, between two Februaries that have five Mondays
	t := after.Truncate(time.Minute).Add(time.Minute)
	limit := t.Year() + longestGap
	for t.Year() <= limit {
		midnight := t.Truncate(24 * time.Hour)
		hour, minute, found := p.timeFrom(t.Hour(), t.Minute())
		if found && p.matchesDay(t) {
			return midnight.Add(time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute)
		}
		t = midnight.Add(24 * time.Hour)
	}
	return time.Time{}
}

// timeFrom returns the first matching time of a day that is not before the given one.
func (p *pattern) timeFrom(hour, minute int) (_, _ int, found bool) {
	if !p.hours.has(hour) || p.minutes.from(minute) > minuteField.max {
		hour = p.hours.from(hour + 1)
		minute = 0
	}
	minute = p.minutes.from(minute)
	return hour, minute, hour <= hourField.max && minute <= minuteField.max
}

func (p *pattern) matchesDay(t time.Time) bool {
	year, month, day := t.Date()
	if !p.months.has(int(month)) {
		return false
	}
	daysLeft := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day() - day
	weekday := int(t.Weekday())
	byDay := p.days.has(day) || p.lastDay && daysLeft == 0
	byWeekday := p.weekdays[(day-1)/7].has(weekday) || p.lastWeekdays.has(weekday) && daysLeft < 7
	if p.eitherDay {
		return byDay || byWeekday
	}
	return byDay && byWeekday
}
