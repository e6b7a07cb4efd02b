package slack

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/sender"
	"github.com/onset-engine/onset/handlers/apps/adapter"
	"github.com/onset-engine/onset/handlers/inbound"
)

func verify(p adapter.Push, secret string) error {
	return inbound.Request{Header: p.Header, Body: p.Body}.Verify(sender.Signature{Scheme: "slack"}, p.Now, secret)
}

// Greet answers Slack's URL verification. It verifies every push, so that a forged push is refused even while
// there is no subscription.
func (Provider) Greet(p adapter.Push, secret string) (answer string, greeted bool, _ error) {
	if err := verify(p, secret); err != nil {
		return "", false, err
	}
	return gjson.GetBytes(p.Body, "challenge").Str, gjson.GetBytes(p.Body, "type").Str == "url_verification", nil
}

// Receive returns only the events of the subscription's own team and channel. Both are unknown until
// Subscribe has succeeded once.
func (Provider) Receive(p adapter.Push, sub adapter.Subscription) (r adapter.Received, _ error) {
	var v view
	envelope := gjson.ParseBytes(p.Body)
	if err := verify(p, sub.Secret); err != nil || sub.State == nil {
		channel := channelOf(envelope.Get("event"))
		return adapter.Received{Early: channel != "" && cmp.Or(sub.Settings["channel"], channel) == channel}, err
	} else if err := data.Decode(sub.State, &v); err != nil {
		return r, err
	}
	if !v.isAddressed(envelope) {
		return r, nil
	} else if envelope.Get("type").Str == "app_rate_limited" {
		minute := time.Unix(envelope.Get("minute_rate_limited").Int(), 0).UTC().Format(time.RFC3339)
		return adapter.Received{Missed: "Slack has dropped some of the team's events from " + minute + " on, as the app is over its rate limit. Those that no channel's history has do not fire."}, nil
	}
	if p.Header.Get("X-Slack-Retry-Num") != "" {
		r.Before = time.Unix(envelope.Get("event_time").Int()+1, 0)
	}
	r.Items, r.Renew = v.read(envelope.Get("event"), sub.Settings), v.isChangedBy(envelope.Get("event"))
	return r, nil
}

// isAddressed reports whether a push is for this team. It also checks the push's authorizations, because an event in a
// shared channel may name the other team.
func (v view) isAddressed(envelope gjson.Result) bool {
	teams := append(envelope.Get("authorizations.#.team_id").Array(), envelope.Get("team_id"))
	return v.Team != "" && slices.ContainsFunc(teams, func(team gjson.Result) bool { return team.Str == v.Team })
}

// isChangedBy reports whether an event means that the account may have lost its access.
func (v view) isChangedBy(event gjson.Result) bool {
	switch event.Get("type").Str {
	case "app_uninstalled", "tokens_revoked":
		return true
	case "channel_left", "group_left", "channel_deleted", "group_deleted":
		return event.Get("channel").Str == v.Channel
	}
	return false
}
