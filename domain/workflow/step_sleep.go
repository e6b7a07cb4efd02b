package workflow

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/times"
)

// SleepStep waits for a while, or until a time.
type SleepStep struct {
	For   times.DurationText `json:"for,omitzero" doc:"A duration such as 1h, or a template that gives one"`
	Until string             `json:"until,omitzero" doc:"A time, or a template that gives one. A time without a zone is in UTC."`

	end *rules.Template
}

func (z *SleepStep) compile(_ string, s *Step) (err error) {
	if (z.For == "") == (z.Until == "") {
		return refusal.ErrInvalid.Because("a sleep step has exactly one of for and until")
	}
	if z.end, err = s.template(z.field(), rules.InStep, string(z.For)+z.Until); err != nil || !z.end.IsLiteral() {
		return err
	}
	if z.Until != "" {
		_, err = parseEnd(z.Until)
	} else if pause, invalid := parsePause(string(z.For)); invalid != nil || pause >= 0 {
		err = invalid
	} else {
		err = errors.New(`is negative; write it like "90s", "6h" or "3d"`)
	}
	if err != nil {
		return refusal.Field(z.field(), "%v", err)
	}
	return nil
}

func (z *SleepStep) field() string {
	if z.Until != "" {
		return "until"
	}
	return "for"
}

// End returns when a sleep that begins now is over. That can be in the past.
func (z *SleepStep) End(scope *rules.Scope) (end time.Time, _ error) {
	text, err := z.end.Text(scope, rules.Verbatim)
	if err == nil && z.Until == "" {
		var pause time.Duration
		pause, err = parsePause(text)
		end = scope.Now.Add(pause)
	} else if err == nil {
		end, err = parseEnd(text)
	}
	if err == nil && end.After(scope.Now.Add(times.MaxAhead)) {
		err = errTooFar
	}
	if err != nil {
		return end, fmt.Errorf("%s: %w", z.field(), err)
	}
	return end, nil
}

var errTooFar = fmt.Errorf("is further ahead than the limit of %s", times.Duration(times.MaxAhead))

func parsePause(text string) (time.Duration, error) {
	pause, err := times.ParseDuration(text)
	if err == nil && pause > times.MaxAhead {
		err = errTooFar
	}
	return pause, err
}

func parseEnd(text string) (time.Time, error) {
	end, ok := data.ParseTime(strings.TrimSpace(text))
	if !ok {
		return end, fmt.Errorf("%.60q %s", text, data.WhyNoTime(text))
	}
	return end.UTC(), nil
}
