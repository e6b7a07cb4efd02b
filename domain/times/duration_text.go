package times

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/refusal"
)

// longestDuration is about 200 years, which fits in a time.Duration.
const longestDuration = 73000 * Day

var (
	durationPart = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) ?(\pL+)(?:,? and |, | )?`)
	isoDuration  = regexp.MustCompile(`(?i)^P(?:0Y)?(?:0M)?((?:[\d.,]+[WD])*)(?:T((?:[\d.,]+[HMS])+))?$`)
	// clockDuration is how PostgreSQL and Python end a duration. It needs the seconds, because 01:30 could be hours or minutes.
	clockDuration = regexp.MustCompile(`(^| )(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$`)
	monthsOrYears = regexp.MustCompile(`\d ?(?i:mo|y)|^[^T]*\dM`)
)

// durationUnit is a unit as so many of one of Go's units.
type durationUnit struct {
	names string
	of    string
	times time.Duration
}

var durationUnits = []durationUnit{
	{"w week weeks", "h", 7 * 24}, {"d day days", "h", 24}, {"h hr hrs hour hours", "h", 1}, {"m min mins minute minutes", "m", 1},
	{"s sec secs second seconds", "s", 1}, {"ms msec millisecond milliseconds", "ms", 1},
	{"us µs μs microsecond microseconds", "us", 1}, {"ns nanosecond nanoseconds", "ns", 1},
}

// ParseDuration is the one reader of the durations that users write: "90s", "-1d12h", "1.5 hours", "2w", "01:30:00", or
// "P3DT12H" as in ISO 8601. It refuses months and years, which have no fixed length.
func ParseDuration(text string) (time.Duration, error) {
	rest, negative := strings.CutPrefix(strings.TrimPrefix(strings.TrimSpace(text), "+"), "-")
	if iso := isoDuration.FindStringSubmatch(rest); iso != nil {
		rest = strings.ToLower(strings.ReplaceAll(iso[1]+iso[2], ",", "."))
	} else if rest == "0" {
		return 0, nil
	} else if !negative || !strings.Contains(rest, " ") { // in "-1 day, 23:00:00", the sign belongs to the days alone
		rest = clockDuration.ReplaceAllString(rest, "${1}${2}h${3}m${4}s")
	}
	total, sign := time.Duration(0), time.Duration(1)
	if negative {
		sign = -1
	}
	for valid := rest != "" && len(rest) < 100; valid; {
		var part time.Duration
		part, rest, valid = cutDurationPart(rest)
		if part > longestDuration-total {
			return 0, refusal.ErrInvalid.Because("%.40q is not a duration within the limit of %d days", text, longestDuration/Day)
		}
		if total += part; valid && rest == "" {
			return sign * total, nil
		}
	}
	if monthsOrYears.MatchString(text) {
		return 0, refusal.ErrInvalid.Because(`%.40q is not a duration, because months and years have no fixed length; write days like "30d", and minutes like "5m"`, text)
	}
	return 0, refusal.ErrInvalid.Because(`%.40q is not a duration; write it like "90s", "6h" or "3d"`, text)
}

// cutDurationPart reads a number and its unit. A part that is too long comes out just over longestDuration. A unit
// can have any letter case, except that M often means months.
func cutDurationPart(text string) (part time.Duration, rest string, ok bool) {
	match := durationPart.FindStringSubmatch(text)
	for i := 0; match != nil && match[2] != "M" && i < len(durationUnits); i++ {
		if unit := durationUnits[i]; strings.Contains(" "+unit.names+" ", " "+strings.ToLower(match[2])+" ") {
			part, err := time.ParseDuration(match[1] + unit.of)
			if err != nil || part > longestDuration/unit.times {
				return longestDuration + 1, "", true
			}
			return part * unit.times, text[len(match[0]):], true
		}
	}
	return 0, "", false
}

var calendarPart = regexp.MustCompile(`([\d.,]+) ?([dDwW])`)

// ParseOffset reads a duration as whole calendar days and an exact rest. So "3d" keeps the time of day across a change of
// the clocks, and "72h" does not.
func ParseOffset(text string) (days int, rest time.Duration, err error) {
	rest, err = ParseDuration(text)
	for _, part := range calendarPart.FindAllStringSubmatch(text, -1) {
		n, _ := strconv.Atoi(part[1]) // a fraction counts as zero days, and so stays in the rest
		if strings.EqualFold(part[2], "w") {
			n *= 7
		}
		days += n
	}
	if rest < 0 {
		days = -days
	}
	return days, rest - time.Duration(days)*Day, err
}
