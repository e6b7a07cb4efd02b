package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/http/client"
)

// moment is a flag that holds a time. It is written as an RFC 3339 time, a local date or time, or a duration
// before now.
type moment time.Time

func (m *moment) UnmarshalText(text []byte) error {
	t, err := parseTimeFlag(text, -1, "ago")
	*m = moment(t)
	return err
}

// futureMoment is like moment, but a duration counts forward from now.
type futureMoment time.Time

func (m *futureMoment) UnmarshalText(text []byte) error {
	t, err := parseTimeFlag(text, 1, "from now")
	*m = futureMoment(t)
	return err
}

// parseTimeFlag reads a time, or a duration that is added to now with a sign. The direction says the sign in words.
func parseTimeFlag(text []byte, sign int, direction string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
		if t, err := time.ParseInLocation(layout, string(text), time.Local); err == nil {
			return t.UTC(), nil
		}
	}
	var length times.Duration
	if length.UnmarshalText(text) != nil {
		return time.Time{}, fmt.Errorf("%q is not a time; write it like 2027-01-31T09:00:00Z or 2027-01-31, or how long %s, like 6h or 3d", text, direction)
	}
	return time.Now().Add(time.Duration(sign) * time.Duration(length)).UTC(), nil
}

// logPoint is a flag that holds a log position or a time, in the form that the API takes.
type logPoint string

func (p *logPoint) UnmarshalText(text []byte) error {
	if _, err := strconv.ParseUint(string(text), 10, 63); err == nil {
		*p = logPoint(text)
		return nil
	}
	var m moment
	err := m.UnmarshalText(text)
	*p = logPoint(time.Time(m).Format(time.RFC3339Nano))
	return err
}

// periodFlags choose the activities that a replay or a backtest covers.
type periodFlags struct {
	From          moment `placeholder:"WHEN" help:"A time, a date, or how long ago, such as 3d."`
	To            moment `placeholder:"WHEN" help:"The end of the period, written like --from; not included."`
	IncludeSilent bool   `help:"Also take activities that were written without triggers."`
}

func (f periodFlags) period() client.Period {
	return client.Period{From: time.Time(f.From), To: time.Time(f.To)}
}

// runFilterFlags select runs.
type runFilterFlags struct {
	Workflow string `placeholder:"NAME" help:"Only this workflow's."`
	Trigger  string `placeholder:"NAME" help:"Only this trigger's."`
	Status   string `enum:",queued,running,succeeded,failed,skipped,cancelled" default:"" placeholder:"STATUS" help:"queued, running, succeeded, failed, skipped or cancelled."`
	Reason   string `placeholder:"CODE" help:"Only those that wait, or did not succeed, for this reason."`
	From     moment `placeholder:"WHEN" help:"Only those created since a time, a date, or how long ago, such as 3d."`
	To       moment `placeholder:"WHEN" help:"Only those created before this, written like --from."`
	Record   string `placeholder:"CONNECTION/TYPE/ID" help:"Only those that this record caused."`
	Task     string `placeholder:"ID" help:"Only those that this task started, retried or cancelled."`
	Incident string `placeholder:"ID" help:"Only those that this incident affected."`
	Text     string `name:"q" short:"q" placeholder:"TEXT" help:"Only those with this text in their input, in any letter case."`
}

func (f runFilterFlags) filter() client.RunFilter {
	return client.RunFilter{
		Workflow: f.Workflow, Trigger: f.Trigger, Status: f.Status, Reason: f.Reason, Period: client.Period{From: time.Time(f.From), To: time.Time(f.To)},
		Record: f.Record, Task: f.Task, Incident: f.Incident, Text: f.Text,
	}
}

// findActivity returns the id of the activity that subject names. The subject is an activity's id, or a record,
// which stands for the record's latest activity.
func findActivity(ctx context.Context, api *client.Client, subject string) (string, error) {
	if !strings.Contains(subject, "/") {
		return subject, nil
	}
	ref, err := data.ParseReference(subject)
	if err != nil {
		return "", err
	}
	for entry, err := range api.Timeline(ctx, ref) {
		if err != nil || entry.Kind == "activity" {
			return entry.Activity, err
		}
	}
	return "", noActivity(ref)
}

func noActivity(ref data.Reference) error {
	return exit.WithCode(exit.NotFound, fmt.Errorf("the record %s has no activity; check its connection, type and id, or find it with onset search", ref))
}
