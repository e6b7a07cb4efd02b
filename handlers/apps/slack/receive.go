package slack

import (
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/handlers/apps/provider"
	"github.com/onset-engine/onset/handlers/inbound"
)

func verify(p provider.Push, secret string) error {
	return inbound.Request{Header: p.Header, Body: p.Body}.Verify(domain.Signature{Scheme: "slack"}, secret, p.Now)
}

// Greet verifies every push, so that a forged one is refused also while nothing subscribes.
func (Provider) Greet(p provider.Push, secret string) (answer string, greeted bool, _ error) {
	if err := verify(p, secret); err != nil {
		return "", false, err
	}
	return gjson.GetBytes(p.Body, "challenge").Str, gjson.GetBytes(p.Body, "type").Str == "url_verification", nil
}

// Receive gives a subscription only the events of its own team and channel. Until it has been checked, it has none.
func (Provider) Receive(p provider.Push, sub provider.Subscription) (r provider.Received, _ error) {
	var v view
	if err := verify(p, sub.Secret); err != nil || sub.State == nil {
		return r, err
	} else if err := data.Decode(sub.State, &v); err != nil {
		return r, err
	}
	envelope := gjson.ParseBytes(p.Body)
	if !v.isAddressed(envelope) {
		return r, nil
	}
	if p.Header.Get("X-Slack-Retry-Num") != "" {
		r.Before = time.Unix(envelope.Get("event_time").Int()+1, 0)
	}
	r.Items, r.Renew = v.read(envelope.Get("event"), sub.Settings), v.isChangedBy(envelope.Get("event"))
	return r, nil
}

// isAddressed looks at the installation too, as an event in a channel that teams share may name the other team.
func (v view) isAddressed(envelope gjson.Result) bool {
	teams := append(envelope.Get("authorizations.#.team_id").Array(), envelope.Get("team_id"))
	return v.Team != "" && slices.ContainsFunc(teams, func(team gjson.Result) bool { return team.Str == v.Team })
}

// isChangedBy reports whether the account may have lost what it was found to see.
func (v view) isChangedBy(event gjson.Result) bool {
	switch event.Get("type").Str {
	case "app_uninstalled", "tokens_revoked":
		return true
	case "channel_left", "group_left", "channel_deleted", "group_deleted":
		return event.Get("channel").Str == v.Channel
	}
	return false
}
