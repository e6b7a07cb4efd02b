package data

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file is the one reader of the times that users write.

// longestTime is more than any spelling of a time takes.
const longestTime = 100

// clockAndZone is what may follow a date.
const clockAndZone = `(?:(?:t|,? +|,? at )` + timeOfDay + zone + `)?`

const timeOfDay = `(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)? ?(?:(?P<half>[ap])\.?m\.?)?`

// zone is Z, UTC, GMT or an offset. A zone's name may follow those, and is then ignored.
const zone = ` ?(?:(?P<zone>z|(?:utc|gmt)? ?(?P<sign>[-+−])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?: [a-z]{3,5}| [-+]\d+| \([a-z ]+\))?|utc?|gmt)(?:\[[a-z0-9_/+-]+\])?)?`

const (
	dayOfMonth = `(?P<day>\d\d?)(?:st|nd|rd|th|\.)?`
	monthName  = `(?P<month>[a-z]{3,9})\.?`
)

const weekday = `(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?`

func timePattern(pattern string) *regexp.Regexp { return regexp.MustCompile(`^` + pattern + `$`) }

// timePatterns match text in lower case. In the last one, the day and the month can have either order.
var timePatterns = []*regexp.Regexp{
	timePattern(`(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)` + clockAndZone),
	timePattern(`(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})` + clockAndZone),
	timePattern(`(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)t(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)?(?:[.,](?P<fraction>\d+))?` + zone),
	timePattern(weekday + dayOfMonth + `[-/ ]?` + monthName + `,?[-/ ]?(?P<year>\d{4})` + clockAndZone),
	timePattern(weekday + monthName + ` ` + dayOfMonth + `,? (?P<year>\d{4})` + clockAndZone),
	timePattern(`(?P<year>\d{4})[-/ ]` + monthName + `[-/ ](?P<day>\d\d?)` + clockAndZone),
	timePattern(weekday + monthName + ` (?P<day>\d\d?) ` + timeOfDay + zone + ` (?P<year>\d{4})`),                           // as the program date prints it
	timePattern(`(?P<day>\d\d)/` + monthName + `/(?P<year>\d{4}):` + timeOfDay + zone),                                      // as web servers log it
	timePattern(`(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)(?P<zone>z|(?P<sign>[-+])(?P<hours>\d\d):(?P<minutes>\d\d))`), // a date in XML Schema
	timePattern(`(?P<either>)(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/](?P<year>\d{4})` + clockAndZone),
}

// ParseTime reads a date or a time, in ISO 8601 or in another spelling that has only one meaning. A time without a
// zone is in UTC, and a date is its first moment.
func ParseTime(text string) (time.Time, bool) {
	if t, ok := parseISOTime(text); ok {
		return t, true
	}
	return matchTime(text).time()
}

// parseISOTime reads the usual spellings, at a tenth of the cost of the patterns.
func parseISOTime(text string) (time.Time, bool) {
	if len(text) < len(time.DateOnly) || len(text) > longestTime || text[4] != '-' {
		return time.Time{}, false
	}
	layout := time.RFC3339
	if len(text) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	t, err := time.Parse(layout, text)
	return t, err == nil
}

// timeMatch is the parts of a written time. The zero value matches nothing.
type timeMatch struct {
	pattern *regexp.Regexp
	parts   []string
}

func matchTime(text string) timeMatch {
	if len(text) < len("1.1.2027") || len(text) > longestTime || !strings.ContainsAny(text, "0123456789") {
		return timeMatch{}
	}
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	for _, pattern := range timePatterns {
		if parts := pattern.FindStringSubmatch(text); parts != nil {
			return timeMatch{pattern, parts}
		}
	}
	return timeMatch{}
}

func (m timeMatch) text(name string) string {
	if i := m.pattern.SubexpIndex(name); i >= 0 {
		return m.parts[i]
	}
	return ""
}

func (m timeMatch) number(name string) int {
	n, _ := strconv.Atoi(m.text(name))
	return n
}

var monthNames = strings.Fields("january february march april may june july august september october november december")

// isAmbiguous reports whether the text is a date such as 01/02/2027, which is another day in America than in Europe.
func (m timeMatch) isAmbiguous() bool {
	return m.hasEitherOrder() && m.number("day") != m.number("month") && max(m.number("day"), m.number("month")) <= 12
}

func (m timeMatch) hasEitherOrder() bool {
	return m.pattern != nil && m.pattern.SubexpIndex("either") >= 0
}

func (m timeMatch) time() (time.Time, bool) {
	if m.pattern == nil || m.isAmbiguous() {
		return time.Time{}, false
	}
	named := slices.IndexFunc(monthNames, func(name string) bool { return strings.HasPrefix(name, m.text("month")) })
	day, month := m.number("day"), cmp.Or(m.number("month"), named+1)
	if m.hasEitherOrder() && month > 12 {
		day, month = month, day
	}
	clock, clockOK := m.clock()
	location, zoneOK := m.location()
	date := time.Date(m.number("year"), time.Month(month), day, 0, 0, 0, 0, location)
	if !clockOK || !zoneOK || date.Day() != day || int(date.Month()) != month {
		return time.Time{}, false
	}
	return date.Add(clock), true
}

// clock returns the time of day. ISO 8601 allows 24:00 for the end of a day, and a leap second.
func (m timeMatch) clock() (time.Duration, bool) {
	hour, minute, second, half := m.number("hour"), m.number("minute"), m.number("second"), m.text("half")
	valid := minute < 60 && second <= 60 && (m.text("hour") == "" || m.text("minute") != "" || half != "")
	if half != "" {
		if valid, hour = valid && hour >= 1 && hour <= 12, hour%12; half == "p" {
			hour += 12
		}
	}
	nanos, _ := strconv.Atoi((m.text("fraction") + "000000000")[:9])
	clock := time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute + time.Duration(second)*time.Second + time.Duration(nanos)
	return clock, valid && (hour < 24 || clock == 24*time.Hour)
}

func (m timeMatch) location() (*time.Location, bool) {
	offset := m.number("hours")*3600 + m.number("minutes")*60
	if sign := m.text("sign"); sign == "-" || sign == "−" {
		offset = -offset
	} else if offset == 0 {
		return time.UTC, true
	}
	return time.FixedZone("", offset), m.number("hours") < 24 && m.number("minutes") < 60
}

var isoTime = regexp.MustCompile(`^\d{4}-\d\d-\d\d([T ]\d\d:\d\d[-+:.\dZ]*)?$`)

// asISO returns a time in ISO 8601, with a time of day and a zone only if the text has them. It leaves ISO 8601 as it is.
func asISO(text string) (string, bool) {
	t, ok := ParseTime(text)
	if !ok || isoTime.MatchString(text) {
		return text, ok
	}
	switch m := matchTime(text); {
	case m.pattern == nil || m.text("zone") != "":
		return t.Format(time.RFC3339Nano), true
	case m.text("hour") != "":
		return t.Format("2006-01-02T15:04:05.999999999"), true
	}
	return t.Format(time.DateOnly), true
}

// zoneName matches the name or the abbreviation of a zone, at the end of a time or before its year.
var zoneName = regexp.MustCompile(`(?: [A-Z]{2,5}|[ \[][A-Za-z]+/[A-Za-z_/-]+\]?)( \d{4})?$`)

// WhyNoTime says why ParseTime refuses a text, and what to write instead.
func WhyNoTime(text string) string {
	if matchTime(text).isAmbiguous() {
		return "could have the day or the month first; write it like 2027-01-31"
	} else if _, ok := ParseTime(zoneName.ReplaceAllString(text, "$1")); ok && zoneName.MatchString(text) {
		return "names its zone but gives no offset; write it like 2027-01-31T09:00:00+01:00"
	} else if _, ok := NumberIn(text); ok {
		return "is a number, which could count days, seconds or milliseconds; write it like 2027-01-31, or format the spreadsheet's column as a date"
	}
	return "is not a date or a time; write it like 2027-01-31 or 2027-01-31T09:00:00Z"
}

// HasZone reports whether a text that ParseTime reads names its zone or its offset.
func HasZone(text string) bool {
	if _, isISO := parseISOTime(text); isISO {
		return len(text) > len(time.DateOnly)
	}
	m := matchTime(text)
	return m.pattern != nil && m.text("zone") != ""
}
