package scenario

import (
	"context"
	"fmt"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/times"
)

// advance moves the clock by a duration, or to a time.
type advance struct {
	by times.Duration
	to time.Time
}

// UnmarshalJSON reads a duration or a time.
func (a *advance) UnmarshalJSON(raw []byte) error {
	text, isTime := data.Parse(raw).Str, false
	if a.by.UnmarshalText([]byte(text)) == nil {
		return nil
	} else if a.to, isTime = data.ParseTime(text); !isTime {
		return refusal.ErrInvalid.Because("%.60s is neither a duration, such as 90m or 3d, nor a time, such as 2027-03-01T09:00:00Z", raw)
	}
	return nil
}

func (a advance) check(subject) error {
	if !a.to.IsZero() {
		return checkTime(a.to)
	} else if a.by <= 0 {
		return refusal.ErrInvalid.Because("the clock only moves forward; give a duration above zero")
	}
	return nil
}

func (a advance) perform(ctx context.Context, s *session) error {
	if a.to.IsZero() {
		a.to = s.Now().Add(time.Duration(a.by))
	}
	if a.to.Before(s.Now()) {
		return fmt.Errorf("the clock is past %s already, and only moves forward", a.to.Format(time.RFC3339))
	} else if err := checkTime(a.to); err != nil {
		return err
	}
	return s.Advance(ctx, a.to)
}
