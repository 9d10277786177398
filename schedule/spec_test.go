package schedule_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // for a machine that has no zones

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/schedule"
)

func zone(t testing.TB, name string) *time.Location {
	loc, err := time.LoadLocation(name)
	require.NoError(t, err)
	return loc
}

func instant(t testing.TB, text string) time.Time {
	parsed, err := time.Parse(time.RFC3339, text)
	require.NoError(t, err)
	return parsed
}

func TestEveryIsAlignedToTheEpoch(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		period := 1 + random.Int64N(1<<random.IntN(60))
		after := random.Int64N(1 << 62)
		if random.IntN(2) == 0 {
			after -= after % period
		}
		next := schedule.Every(time.Duration(period)).Next(time.Unix(0, after))
		require.Equal(t, time.Unix(0, (after/period+1)*period).UTC(), next, "every %d after %d", period, after)
	}
	assert.Equal(t, time.Thursday, schedule.Every(7*24*time.Hour).Next(time.Now()).Weekday())
	assert.Equal(t, time.Unix(0, math.MaxInt64).UTC(), schedule.Every(math.MaxInt64).Next(time.Now()))
}

func TestBadSpecs(t *testing.T) {
	t.Parallel()
	cron := func(expression string) schedule.Spec { return schedule.Cron(expression, time.UTC) }
	for want, spec := range map[string]schedule.Spec{
		"Every or Cron":     {},
		"not 0s":            schedule.Every(0),
		"not -1s":           schedule.Every(-time.Second),
		"needs a time zone": schedule.Cron("@daily", nil),
		"found 0":           cron(" "),
		"found 6":           cron("0 0 0 * * *"),
		"from 0 to 59":      cron("60 * * * *"),
		"matches no date":   cron("0 0 31 2,4 *"),
		"no date":           cron(", * * * *"),
		"apart from":        cron("CRON_TZ=Asia/Tokyo @daily"),
		"an interval":       cron("@every 1h"),
		`minute "*-5"`:      cron("*-5 * * * *"),
		`"45" is no value`:  cron("0 0 45/5 * *"),
		`"13" is no value`:  cron("0 0 1 13-2 *"),
		"above 0":           cron("*/0 * * * *"),
		`"+5" is no value`:  cron("+5 * * * *"),
		"from 1 to 5":       cron("0 0 * * FRI#6"),
		`week "L"`:          cron("0 0 * * L"),
		`month "15W"`:       cron("0 0 15W * *"),
		"SUN#1":             cron("20 5 1-7 * */7"),
		"ambiguous":         cron("0 0 */2 * MON"),
		"too long":          cron(strings.Repeat("1,", 1<<16) + "1 * * * *"),
	} {
		require.ErrorIs(t, spec.Err(), client.ErrBadArguments, want)
		require.ErrorContains(t, spec.Err(), want)
		assert.Less(t, len(spec.Err().Error()), 300)
		assert.Zero(t, spec.Next(time.Now()))
	}
}

func TestCronDueTimes(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ name, expression, zone, after, want string }{
		{"skipped", "15,45 2 * * *", "Europe/Berlin", "2027-03-28T00:00:00+01:00", "03-28 03:00+02:00, 03-29 02:15+02:00"},
		{"repeated", "30 2 * * *", "Europe/Berlin", "2027-10-31T00:00:00+02:00", "10-31 02:30+02:00, 11-01 02:30+01:00"},
		{"from the second pass", "30 2 * * *", "Europe/Berlin", "2027-10-31T02:10:00+01:00", "11-01 02:30+01:00"},
		{"hourly, skipped", "30 * * * *", "Europe/Berlin", "2027-03-28T01:00:00+01:00", "03-28 01:30+01:00, 03-28 03:30+02:00"},
		{"hourly, repeated", "@hourly", "Europe/Berlin", "2027-10-31T01:00:00+02:00", "10-31 02:00+02:00, 10-31 02:00+01:00, 10-31 03:00+01:00"},
		{"half an hour skipped", "15 2 * * *", "Australia/Lord_Howe", "2027-10-03T00:00:00+10:30", "10-03 02:30+11:00, 10-04 02:15+11:00"},
		{"half an hour repeated", "45 1 * * *", "Australia/Lord_Howe", "2027-04-04T00:00:00+11:00", "04-04 01:45+11:00, 04-05 01:45+10:30"},
		{"no midnight", "@daily", "America/Sao_Paulo", "2018-11-03T12:00:00-03:00", "11-04 01:00-02:00, 11-05 00:00-02:00"},
		{"two midnights", "@daily", "America/Havana", "2023-11-04T12:00:00-04:00", "11-05 00:00-04:00, 11-06 00:00-05:00"},
		{"a day skipped", "0 12 * * *", "Pacific/Apia", "2011-12-29T13:00:00-10:00", "12-31 00:00+14:00, 12-31 12:00+14:00"},
		{"a leap year's last day", "0 12 * * *", "Europe/Berlin", "2040-12-30T13:00:00+01:00", "12-31 12:00+01:00, 01-01 12:00+01:00"},
		{"eight years away", "0 0 29 feb *", "Europe/Berlin", "2096-02-29T00:00:00+01:00", "02-29 00:00+01:00"},
		{"either day field", "0 0 5 * 7", "UTC", "2027-01-01T00:00:00Z", "01-03 00:00+00:00, 01-05 00:00+00:00, 01-10 00:00+00:00"},
		{"a step of a whole field", "10 */24 * * *", "UTC", "2027-01-01T00:00:00Z", "01-01 00:10+00:00, 01-02 00:10+00:00"},
		{"a step of all minutes", "*/60 9 * * *", "UTC", "2027-01-01T00:00:00Z", "01-01 09:00+00:00, 01-02 09:00+00:00"},
		{"a step past the end", "30/30 * * * *", "UTC", "2027-01-01T00:00:00Z", "01-01 00:30+00:00, 01-01 01:30+00:00"},
		{"a step past its range", "0 8-11/4 * * *", "UTC", "2027-01-01T00:00:00Z", "01-01 08:00+00:00, 01-02 08:00+00:00"},
		{"no Sunday", "0 9 * * 1/2", "UTC", "2027-01-01T00:00:00Z", "01-01 09:00+00:00, 01-04 09:00+00:00, 01-06 09:00+00:00"},
		{"round the week", "0 9 * * SAT-TUE/2", "UTC", "2027-01-01T00:00:00Z", "01-02 09:00+00:00, 01-04 09:00+00:00, 01-09 09:00+00:00"},
		{"to Sunday", "0 9 * * 6-7", "UTC", "2027-01-01T00:00:00Z", "01-02 09:00+00:00, 01-03 09:00+00:00, 01-09 09:00+00:00"},
		{"from Sunday", "0 9 * * 7-1", "UTC", "2027-01-01T00:00:00Z", "01-03 09:00+00:00, 01-04 09:00+00:00, 01-10 09:00+00:00"},
		{"steps from Sunday", "0 9 * * 7/3", "UTC", "2027-01-01T00:00:00Z", "01-02 09:00+00:00, 01-03 09:00+00:00, 01-06 09:00+00:00"},
		{"round the day", "0 23-1 * * ?", "UTC", "2027-01-01T00:00:00Z", "01-01 01:00+00:00, 01-01 23:00+00:00, 01-02 00:00+00:00"},
		{"last day", "0 0 15,L * *", "UTC", "2028-02-01T00:00:00Z", "02-15 00:00+00:00, 02-29 00:00+00:00, 03-15 00:00+00:00"},
		{"second Friday", "0 0 * * fri#2", "UTC", "2027-01-01T00:00:00Z", "01-08 00:00+00:00, 02-12 00:00+00:00"},
		{"last Friday", "0 0 * * FRIL", "UTC", "2027-01-01T00:00:00Z", "01-29 00:00+00:00, 02-26 00:00+00:00"},
		{"forty years away", "0 0 * 2 MON#5", "UTC", "2072-03-01T00:00:00Z", "02-29 00:00+00:00"},
		{"names", "0 9 * JUL WED-THU", "UTC", "2027-01-01T00:00:00Z", "07-01 09:00+00:00, 07-07 09:00+00:00"},
	} {
		spec, due := schedule.Cron(tc.expression, zone(t, tc.zone)), instant(t, tc.after)
		require.NoError(t, spec.Err(), tc.name)
		for want := range strings.SplitSeq(tc.want, ", ") {
			before := due
			due = spec.Next(due)
			assert.Equal(t, want, due.Format("01-02 15:04-07:00"), tc.name)
			assert.True(t, due.After(before), tc.name)
		}
	}
}

// A cronField is the values that it matches, or nil for "*".
type cronField []int

func (f cronField) matches(value int) bool { return f == nil || slices.Contains(f, value) }

func (f cronField) String() string {
	if f == nil {
		return "*"
	}
	return strings.ReplaceAll(strings.Trim(fmt.Sprint([]int(f)), "[]"), " ", ",")
}

// An oracle knows a cron expression without the parser, and finds due times by brute force.
type oracle struct{ minute, hour, day, month, weekday cronField }

// randomOracle favours the readings around near.
func randomOracle(random *rand.Rand, near time.Time) oracle {
	field := func(stars float64, value func() int) (f cronField) {
		if random.Float64() >= stars {
			for range 1 + random.IntN(3) {
				f = append(f, value())
			}
		}
		return f
	}
	day := func() time.Time { return near.AddDate(0, 0, random.IntN(3)-1) }
	return oracle{
		minute:  field(0.05, func() int { return []int{0, 15, 30, 45, 59, random.IntN(60)}[random.IntN(6)] }),
		hour:    field(0.25, func() int { return (near.Hour() + 22 + random.IntN(5)) % 24 }),
		day:     field(0.7, func() int { return day().Day() }),
		month:   field(0.8, func() int { return int(day().Month()) }),
		weekday: field(0.7, func() int { return int(day().Weekday()) }),
	}
}

func (o oracle) String() string {
	return fmt.Sprint(o.minute, o.hour, o.day, o.month, o.weekday)
}

func (o oracle) matches(reading time.Time) bool {
	if !o.minute.matches(reading.Minute()) || !o.hour.matches(reading.Hour()) {
		return false
	}
	day, weekday := o.day.matches(reading.Day()), o.weekday.matches(int(reading.Weekday()))
	return o.month.matches(int(reading.Month())) && (day && weekday || o.day != nil && o.weekday != nil && (day || weekday))
}

// due looks at the clock in each minute. Unless every hour matches, a reading is due in the
// minute in which the clock first reaches or passes it.
func (o oracle) due(minutes []minute) (due []time.Time) {
	furthest := minutes[0].reading
	for _, m := range minutes[1:] {
		passed := false
		for furthest.Before(m.reading) {
			furthest = furthest.Add(time.Minute)
			passed = passed || o.matches(furthest)
		}
		if o.hour == nil && o.matches(m.reading) || o.hour != nil && passed {
			due = append(due, m.instant)
		}
	}
	return due
}

type minute struct{ instant, reading time.Time }

// minutesAround returns 26 hours on each side of t.
func minutesAround(t time.Time) (minutes []minute) {
	for i := -26 * 60; i <= 26*60; i++ {
		at := t.Add(time.Duration(i) * time.Minute)
		minutes = append(minutes, minute{at, time.Date(at.Year(), at.Month(), at.Day(), at.Hour(), at.Minute(), 0, 0, time.UTC)})
	}
	return minutes
}

// clockChanges returns an hour close to each change in a year, and the year's end.
func clockChanges(loc *time.Location, year int) []time.Time {
	end := time.Date(year+1, 1, 1, 0, 0, 0, 0, time.UTC).In(loc)
	changes := []time.Time{end}
	for t := end.AddDate(-1, 0, 0); t.Before(end); t = t.Add(time.Hour) {
		_, before := t.Zone()
		if _, after := t.Add(time.Hour).Zone(); after != before {
			changes = append(changes, t.Add(time.Hour))
		}
	}
	return changes
}

func TestCronAgreesWithBruteForceWhenClocksChange(t *testing.T) {
	t.Parallel()
	for name, year := range map[string]int{
		"Europe/Berlin": 2027, "America/New_York": 2040, // beyond any table, and a leap year
		"Australia/Lord_Howe": 2027, "Antarctica/Troll": 2027, "Pacific/Chatham": 2027, // half an hour, two hours, at 02:45
		"America/Sao_Paulo": 2018, "America/Havana": 2023, "Asia/Beirut": 2022, // at midnight
		"America/St_Johns": 2006, "Pacific/Apia": 2011, // back across midnight, and a whole day skipped
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			loc, random := zone(t, name), rand.New(rand.NewPCG(uint64(year), uint64(len(name))))
			changes := clockChanges(loc, year)
			require.GreaterOrEqual(t, len(changes), 3)
			for _, change := range changes {
				minutes := minutesAround(change)
				for range 12 {
					o := randomOracle(random, change)
					checkAgainst(t, random, schedule.Cron(o.String(), loc), change, minutes[0].instant, o.due(minutes))
				}
			}
		})
	}
}

// checkAgainst requires that want are the due times after start, as far as they go.
func checkAgainst(t *testing.T, random *rand.Rand, spec schedule.Spec, change, start time.Time, want []time.Time) {
	require.NoError(t, spec.Err())
	same := func(want, got, from time.Time) {
		if !want.Equal(got) {
			require.Failf(t, "wrong due time", "%v, from %v: want %v, got %v", spec, from, want, got)
		}
	}
	previous := start
	for _, due := range want {
		same(due, spec.Next(previous), previous)
		previous = due
	}
	require.Greater(t, spec.Next(previous), change.Add(26*time.Hour), spec)
	for range 20 {
		from := change.Add(time.Duration(random.Int64N(int64(6*time.Hour))) - 3*time.Hour)
		if i := slices.IndexFunc(want, from.Before); i >= 0 {
			same(want[i], spec.Next(from), from)
			n := random.IntN(5)
			same(want[max(i-n, 0)], spec.LastN(want[0], from, n), from)
		}
	}
}

// Counting these periods one by one would outlast any test.
func TestLatestPeriodsAreFoundAfterCenturies(t *testing.T) {
	t.Parallel()
	first, end := instant(t, "1027-01-01T00:00:00Z"), instant(t, "2027-01-01T00:00:00Z")
	for period, spec := range map[time.Duration]schedule.Spec{
		time.Nanosecond: schedule.Every(time.Nanosecond), time.Second: schedule.Every(time.Second), time.Minute: schedule.Cron("* * * * *", time.UTC),
	} {
		for n := range 4 {
			assert.WithinDuration(t, end.Add(time.Duration(1-n)*period), spec.LastN(first, end, n), 0, "%v, %d", spec, n)
		}
		recent := end.Add(-100 * period)
		assert.WithinDuration(t, recent, spec.LastN(recent, end, math.MaxInt), 0, spec)
	}
}

func FuzzCron(f *testing.F) {
	for _, expression := range []string{"*/15 22-2 1,15 jan-MAR 7", "@weekly", "TZ=", "0 0 30 2 *"} {
		f.Add(expression, uint32(1806195600))
	}
	loc := zone(f, "Australia/Lord_Howe")
	f.Fuzz(func(t *testing.T, expression string, seconds uint32) {
		spec, after := schedule.Cron(expression, loc), time.Unix(int64(seconds), 0)
		if spec.Err() == nil {
			require.Greater(t, spec.Next(after), after)
		}
	})
}
