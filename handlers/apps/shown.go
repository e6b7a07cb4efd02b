package apps

import (
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/eventstore"
)

// shownGaps is how many of a feed's latest gaps are shown.
const shownGaps = 10

// Feed is a feed as the API shows it. Its Status is the worse of the feed's status and its subscription's status.
type Feed struct {
	Trigger      string        `json:"trigger" names:"trigger"`
	Member       string        `json:"member,omitzero" doc:"Whose setup it is"`
	Connection   string        `json:"connection,omitzero" doc:"The account or connection whose metrics a threshold reads"`
	Source       string        `json:"source" doc:"Triggers with the same source share one subscription"`
	Provider     string        `json:"provider,omitzero"`
	Event        string        `json:"event"`
	Status       source.Status `json:"status" enum:"starting,active,failing,unhealthy,needs_reconnecting"`
	Since        time.Time     `json:"since" doc:"What happened before this does not fire"`
	LastPolledAt *time.Time    `json:"last_polled_at"`
	NextPollAt   *time.Time    `json:"next_poll_at"`
	LastError    *Mishap       `json:"last_error" doc:"Also once it has passed"`
	Gaps         []Mishap      `json:"gaps" doc:"The latest ten times that events may have been missed"`

	Opened event.Position `json:"-"`
}

// Mishap is a failure or a gap.
type Mishap struct {
	At      time.Time `json:"at"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
}

// Shown describes a feed.
func Shown(s *eventstore.Session, feed source.Source) Feed {
	shown := Feed{
		Trigger: feed.Trigger, Member: feed.Member, Connection: feed.Connection, Source: feed.Source.String(), Provider: feed.Provider,
		Event: feed.Event, Status: feed.Status, Since: feed.Since, Opened: feed.Opened,
	}
	var failure event.Position
	for _, part := range withSubscription(s, feed) {
		if failure = max(failure, part.Failure); slices.Index(source.Statuses, part.Status) > slices.Index(source.Statuses, shown.Status) {
			shown.Status = part.Status
		}
	}
	if failure != 0 {
		shown.LastError = new(MishapOf(s.Event(failure)))
	}
	for gap := feed.Gap; gap != 0 && len(shown.Gaps) < shownGaps; gap = s.Event(gap).Data.(*source.Gap).Prev {
		shown.Gaps = append(shown.Gaps, MishapOf(s.Event(gap)))
	}
	if feed.Polled {
		shown.setPollTimes(s, feed)
	}
	return shown
}

// setPollTimes sets the times of the last and the next poll. If the source lease has no later time, the last poll is when
// the cursor was stored. After a rebuild from the log, only that time is known.
func (shown *Feed) setPollTimes(s *eventstore.Session, feed source.Source) {
	state := jobStateOf(s, feed.Name)
	if last := slices.MaxFunc([]time.Time{state.Last.UTC(), s.Event(feed.State).At}, time.Time.Compare); last.Unix() > 0 {
		shown.LastPolledAt = &last
	}
	if shown.NextPollAt = &s.Now; state.Answered == feed.Asked && state.Due.After(s.Now) {
		shown.NextPollAt = new(state.Due.UTC())
	}
}

// MishapOf converts the event of a source's failure or gap.
func MishapOf(e event.Event) Mishap {
	m := Mishap{At: e.At, Message: run.ResultOf(e).Message}
	switch f := e.Data.(type) {
	case *source.Failed:
		m.Reason = string(f.Status)
	case *source.Gap:
		m.Reason = string(f.Reason)
	case *source.SubscriptionClosed:
		m.Reason = "subscription_abandoned"
	}
	return m
}
