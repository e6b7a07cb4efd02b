// Package forms polls the responses to a Google form.
package forms

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers/apps/google"
	"github.com/onset-engine/onset/handlers/apps/provider"
)

// Provider is Google Forms.
type Provider struct{}

const (
	responsesScope = google.Scopes + "forms.responses.readonly"
	questionsScope = google.Scopes + "forms.body.readonly"
	driveScope     = google.Scopes + "drive.metadata.readonly"

	formsURL = "https://forms.googleapis.com"
	driveURL = "https://www.googleapis.com"

	newOrUpdated = "new_or_updated_response"
)

// Describe gives its entry in the catalogue.
func (Provider) Describe() *domain.Provider {
	settings := domain.SettingList{{Name: "form", Help: "The form's id, or the address at which it is edited", Required: true, Listed: true}}
	return &domain.Provider{
		Name: "google_forms", Title: "Google Forms", Methods: google.Methods, OAuth: google.OAuth(responsesScope, questionsScope, driveScope),
		Settings: domain.SettingList{provider.BaseURL(formsURL)},
		Events: []domain.AppEvent{
			{Name: "new_response", Title: "New response", Polled: true, Settings: settings, Fields: fields},
			{Name: newOrUpdated, Title: "New or updated response", Polled: true, Settings: settings, Fields: fields},
		},
	}
}

// drive is the API that knows an account's name and its forms. Another base_url serves both.
func drive(a *provider.Account) google.API {
	there := *a
	if there.Login = maps.Clone(a.Login); a.Login["base_url"] == formsURL {
		there.Login["base_url"] = driveURL
	}
	return google.API{Account: &there, Scope: driveScope}
}

// Identify gives no ID, as a form's responses are the same whoever reads them. An account can do without Drive.
func (Provider) Identify(ctx context.Context, a *provider.Account) (domain.Identity, error) {
	about, err := drive(a).Get(ctx, "/drive/v3/about", url.Values{"fields": {"user"}})
	if denied, ok := errors.AsType[*provider.Denied](err); ok && denied.Permission != "" || provider.HasStatus(err, http.StatusForbidden) {
		return domain.Identity{}, nil
	}
	return domain.Identity{Name: about.Get("user.emailAddress").Str}, err
}

// Choices lists the forms.
func (Provider) Choices(ctx context.Context, q provider.Query, _ string) ([]provider.Choice, error) {
	return drive(q.Account).Choices(ctx, "/drive/v3/files", url.Values{
		"q": {"mimeType = 'application/vnd.google-apps.form' and trashed = false"}, "pageSize": {"1000"},
		"supportsAllDrives": {"true"}, "includeItemsFromAllDrives": {"true"},
	}, "files", "name")
}

var editAddress = regexp.MustCompile(`/forms/(?:u/\d+/)?d/([\w-]{2,})`)

func formPath(q provider.Query) string {
	id := q.Settings["form"]
	if found := editAddress.FindStringSubmatch(id); found != nil {
		id = found[1]
	}
	return "/v1/forms/" + url.PathEscape(id)
}

func api(q provider.Query) google.API { return google.API{Account: q.Account, Scope: responsesScope} }

func submittedFrom(t time.Time) url.Values {
	return url.Values{"filter": {"timestamp >= " + t.UTC().Format(time.RFC3339)}, "pageSize": {"250"}}
}

// Latest looks further back until it finds a response, as they come in no order.
func (Provider) Latest(ctx context.Context, q provider.Query) ([]domain.AppItem, error) {
	var found []gjson.Result
	for _, from := range []time.Time{q.Now.Add(-domain.Day), q.Now.Add(-30 * domain.Day), time.Unix(0, 0)} {
		for reply, err := range api(q).Pages(ctx, formPath(q)+"/responses", submittedFrom(from)) {
			if err != nil {
				return nil, google.Missing(err, q.Settings, "form")
			}
			found = inOrder(append(found, reply.Get("responses").Array()...), q.Event)
			found = found[max(0, len(found)-provider.Samples):]
		}
		if len(found) > 0 {
			break
		}
	}
	slices.Reverse(found)
	return itemsOf(ctx, q, found)
}

// happened is when a response became the event.
func happened(response gjson.Result, event string) time.Time {
	if event == newOrUpdated {
		return response.Get("lastSubmittedTime").Time()
	}
	return response.Get("createTime").Time()
}

func inOrder(responses []gjson.Result, event string) []gjson.Result {
	slices.SortStableFunc(responses, func(a, b gjson.Result) int { return happened(a, event).Compare(happened(b, event)) })
	return responses
}
