package schedule_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"
)

// term is a piece of cron text, drawn together with its meaning, so that the
// oracle shares no parser and no search with the package.
type term struct {
	text    string
	matches func(wall time.Time) bool
}

// oracle is a minute, an hour, a day of the month, a month and a weekday.
type oracle [5]term

func (o oracle) GoString() string { return o.cron() }

func (o oracle) cron() string {
	return strings.Join([]string{o[0].text, o[1].text, o[2].text, o[3].text, o[4].text}, " ")
}

func (o oracle) onDate(wall time.Time) bool {
	if !o[3].matches(wall) {
		return false
	}
	if strings.ContainsAny(o[2].text[:1]+o[4].text[:1], "*?") {
		return o[2].matches(wall) && o[4].matches(wall)
	}
	return o[2].matches(wall) || o[4].matches(wall)
}

func (o oracle) atTime(wall time.Time) bool { return o[1].matches(wall) && o[0].matches(wall) }

// slots watches the clock minute by minute, for the slots after from up to until.
func (o oracle) slots(zone *time.Location, from, until time.Time) []time.Time {
	var slots []time.Time
	follows := strings.ContainsAny(o[0].text+o[1].text, "*-/")
	start := from.Truncate(time.Minute).Add(-25 * time.Hour)
	highest := reading(start, zone)
	for now := start; !now.After(until); now = now.Add(time.Minute) {
		wall := reading(now, zone)
		fires := follows && o.atTime(wall) && o.onDate(wall)
		for highest.Before(wall) {
			highest = highest.Add(time.Minute)
			fires = fires || o.atTime(highest) && o.onDate(highest)
		}
		if fires && now.After(from) {
			slots = append(slots, now)
		}
	}
	return slots
}

// dates tries every date in some years.
func (o oracle) dates(from time.Time, years int) []time.Time {
	var dates []time.Time
	for date, end := from, from.AddDate(years, 0, 0); date.Before(end); date = date.Add(day) {
		if o.onDate(date) {
			dates = append(dates, date)
		}
	}
	return dates
}

// times tries every minute of a day.
func (o oracle) times() []time.Duration {
	var times []time.Duration
	for t := time.Duration(0); t < day; t += time.Minute {
		if o.atTime(time.Time{}.Add(t)) {
			times = append(times, t)
		}
	}
	return times
}

func reading(instant time.Time, zone *time.Location) time.Time {
	_, offset := instant.In(zone).Zone()
	return instant.UTC().Add(time.Duration(offset) * time.Second)
}

// dial is one field, as the generator sees it.
type dial struct {
	first, last int
	read        func(time.Time) int
	names       []string
	special     func(*rapid.T) term
}

var dials = [5]dial{
	{0, 59, time.Time.Minute, nil, nil},
	{0, 23, time.Time.Hour, nil, nil},
	{1, 31, time.Time.Day, nil, specialMonthDay},
	{1, 12, func(t time.Time) int { return int(t.Month()) }, strings.Fields("- jan FEB Mar april may jun JUL aug sep oct nov dec"), nil},
	{0, 6, func(t time.Time) int { return int(t.Weekday()) }, strings.Fields("sun MON tue WED Thursday fri sat 7"), specialWeekday},
}

var anything = term{"*", func(time.Time) bool { return true }}

// drawOracle favours the values of near, so that slots fall around it.
func drawOracle(t *rapid.T, near time.Time) oracle {
	var o oracle
	for i, d := range dials {
		o[i] = d.drawField(t, d.read(near))
	}
	return o
}

func (d dial) drawField(t *rapid.T, near int) term {
	if rapid.IntRange(0, 3).Draw(t, "star") == 3 {
		if d.special != nil && rapid.Bool().Draw(t, "question") {
			return term{"?", anything.matches}
		}
		return anything
	}
	var texts []string
	var items []term
	for range rapid.IntRange(1, 3).Draw(t, "items") {
		item := d.drawItem(t, near)
		items, texts = append(items, item), append(texts, item.text)
	}
	return term{strings.Join(texts, ","), func(wall time.Time) bool {
		return slices.ContainsFunc(items, func(item term) bool { return item.matches(wall) })
	}}
}

func (d dial) drawItem(t *rapid.T, near int) term {
	end := max(d.last, len(d.names)-1)
	a := rapid.IntRange(d.first, d.last).Draw(t, "from")
	b := rapid.IntRange(a, end).Draw(t, "to")
	step := rapid.IntRange(1, d.last-d.first+1).Draw(t, "step")
	switch kind := rapid.IntRange(0, 9).Draw(t, "kind"); {
	case kind >= 7 && d.special != nil:
		return d.special(t)
	case kind == 2:
		return d.span(d.drawName(t, b), b, b, 1)
	case kind == 3:
		return d.span(d.drawName(t, a)+"-"+d.drawName(t, b), a, b, 1)
	case kind == 4:
		return d.span(fmt.Sprintf("*/%d", step), d.first, d.last, step)
	case kind == 5:
		return d.span(fmt.Sprintf("%d/%d", a, step), a, d.last, step)
	case kind == 6:
		return d.span(fmt.Sprintf("%s-%d/%d", d.drawName(t, a), b, step), a, b, step)
	default:
		return d.span(d.drawName(t, near), near, near, 1)
	}
}

func (d dial) drawName(t *rapid.T, n int) string {
	if d.names != nil && rapid.Bool().Draw(t, "named") {
		return d.names[n]
	}
	return fmt.Sprint(n)
}

func (d dial) span(text string, first, last, step int) term {
	in := func(n int) bool { return first <= n && n <= last && (n-first)%step == 0 }
	return term{text, func(wall time.Time) bool {
		n := d.read(wall)
		return in(n) || n == 0 && d.last == 6 && in(7)
	}}
}

func specialMonthDay(t *rapid.T) term {
	if rapid.IntRange(0, 2).Draw(t, "last") == 2 {
		return term{"L", func(wall time.Time) bool { return wall.Add(day).Day() == 1 }}
	}
	n := rapid.SampledFrom([]int{1, 31, 30, 29, 28, 2, 15}).Draw(t, "nearest")
	return term{fmt.Sprintf("%dW", n), func(wall time.Time) bool { return wall.Day() == nearestWeekday(wall, n) }}
}

func nearestWeekday(wall time.Time, n int) int {
	target := time.Date(wall.Year(), wall.Month(), n, 0, 0, 0, 0, time.UTC)
	switch weekday := target.Weekday(); {
	case target.Day() != n:
		return 0
	case weekday == time.Saturday && n == 1:
		return 3
	case weekday == time.Saturday:
		return n - 1
	case weekday == time.Sunday && target.Add(day).Day() == 1:
		return n - 2
	case weekday == time.Sunday:
		return n + 1
	default:
		return n
	}
}

func specialWeekday(t *rapid.T) term {
	n, week := rapid.IntRange(0, 7).Draw(t, "weekday"), rapid.IntRange(0, 5).Draw(t, "week")
	on := func(wall time.Time) bool { return int(wall.Weekday()) == n%7 }
	if week == 0 {
		return term{fmt.Sprintf("%dL", n), func(wall time.Time) bool { return on(wall) && wall.Add(7*day).Day() <= 7 }}
	}
	return term{fmt.Sprintf("%d#%d", n, week), func(wall time.Time) bool { return on(wall) && (wall.Day()+6)/7 == week }}
}
