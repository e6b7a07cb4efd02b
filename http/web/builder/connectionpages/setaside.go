package connectionpages

import (
	"github.com/a-h/templ"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/connections"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

func setAsideRoutes(site *ui.Site) {
	const messages = oneConnection + "/set-aside"
	site.Get(messages, access.MayRead, tab("Set aside", func(r *ui.Request, v view) (templ.Component, error) {
		list, err := page.OnePageOf(r, connections.ListSetAside, v.Name)
		return v.messageList(list), err
	}))
	site.Post(messages+"/retry", access.MayBuild, retry)
	site.Post(messages+"/discard", access.MayBuild, discard)
}

// chosen returns the message that an action names, or nil for all. An action on all names the newest message that the user
// has seen, and is refused if another has come since.
func chosen(r *ui.Request) ([]event.ID, error) {
	if text := r.Query("message"); text != "" {
		var id event.ID
		if id.UnmarshalText([]byte(text)) != nil {
			return nil, connection.ErrUnknownMessage.Because("that is not the id of a message")
		}
		return []event.ID{id}, nil
	}
	newest, err := connections.ListSetAside(r.Call, r.Param("name"), page.First(1))
	if err == nil && len(newest.Items) > 0 && newest.Items[0].ID.String() != r.Query("newest") {
		err = errListChanged.Because("the messages have changed since you opened the page, so nothing was done; load the page again to see them")
	}
	return nil, err
}

var errListChanged = refusal.New(refusal.Conflict, "messages_changed")

func retry(r *ui.Request) error {
	messages, err := chosen(r)
	if err != nil {
		return err
	}
	result, err := r.Site.Service.Connections.Retry(r.Call, r.Param("name"), messages)
	said := "Stored " + ui.Count(result.Settled, "message") + "."
	if result.Failed > 0 {
		said += " " + ui.Number(result.Failed) + " failed again: " + ui.Plainly(result.Error)
	}
	return page.Done(r, err, said)
}

func discard(r *ui.Request) error {
	messages, err := chosen(r)
	if err != nil {
		return err
	}
	result, err := connections.Discard(r.Call, r.Param("name"), messages)
	return page.Done(r, err, "Discarded "+ui.Count(result.Settled, "message")+".")
}
