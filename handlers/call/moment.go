package call

import (
	"strconv"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
)

// Moment is a time or a position in the log. The zero value is now.
type Moment struct {
	time     *time.Time
	position *event.Position
}

// ParseMoment reads a position or a time.
func ParseMoment(field, text string) (Moment, error) {
	if position, err := strconv.ParseInt(text, 10, 64); err == nil && position >= 0 {
		return Moment{position: &position}, nil
	}
	if text == "" {
		return Moment{}, nil
	}
	t, err := parseTime(field, text, "a position, or "+timeExample)
	return Moment{time: &t}, err
}

// ParseTime reads a time from a query string, where the + of a time zone arrives as a space unless it was
// escaped. For empty text it returns the zero time.
func ParseTime(field, text string) (time.Time, error) { return parseTime(field, text, timeExample) }

const timeExample = `an RFC 3339 time such as "2027-01-01T09:00:00Z"`

func parseTime(field, text, expected string) (time.Time, error) {
	t, ok := data.ParseTime(text)
	if i := strings.LastIndexByte(text, ' '); !ok && i >= 0 {
		t, ok = data.ParseTime(text[:i] + "+" + text[i+1:])
	}
	if !ok && text != "" {
		return t, refusal.Field(field, "is %s", expected)
	}
	t, err := data.BoundTime(t)
	return t.UTC(), refusal.Within(field, err)
}

// IsNow reports whether no moment was named.
func (m Moment) IsNow() bool { return m.position == nil && m.time == nil }

// IsAhead reports whether the next event would still come before the moment.
func (m Moment) IsAhead(s *eventstore.Session) bool {
	return m.position != nil && *m.position > s.Position+1 || m.time != nil && m.time.After(s.Now)
}

// Last returns the last position at or before the moment.
func (m Moment) Last(s *eventstore.Session) event.Position {
	switch {
	case m.position != nil:
		return min(*m.position, s.Position)
	case m.time == nil:
		return s.Position
	}
	return s.Before(m.time.Truncate(time.Microsecond).Add(time.Microsecond))
}

// Before returns the last position before the moment, or zero if no moment was named.
func (m Moment) Before(s *eventstore.Session) event.Position {
	switch {
	case m.position != nil:
		return min(max(*m.position-1, 0), s.Position)
	case m.time == nil:
		return 0
	}
	return s.Before(*m.time)
}

// ParseVersion reads a source's version from a query string. A time's zone may have lost its +, as in ParseTime.
func ParseVersion(text string) (record.SourceVersion, error) {
	if i := strings.LastIndexByte(text, ' '); i >= 0 && data.TextOrdinal(text).Scale == data.Texts {
		if mended := text[:i] + "+" + text[i+1:]; data.TextOrdinal(mended).Scale == data.Times {
			text = mended
		}
	}
	version, err := record.ParseVersion(text)
	return version, refusal.Within("version", err)
}
