package connection

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/workflow"
)

// DefaultInterval is the time between two polls, unless a definition sets another.
const DefaultInterval = 2 * time.Minute

// PollSettings are the settings of the kind json_api.
type PollSettings struct {
	Interval    times.Duration    `json:"interval,omitzero" doc:"For json_api: the time between two polls; default 2m"`
	Headers     map[string]string `json:"headers,omitempty" doc:"For json_api: fixed headers that hold no credential, such as the API's version"`
	NextPath    string            `json:"next_path,omitzero" doc:"For json_api: the dotted path to the next page's address or cursor. A Link header needs no setting."`
	CursorParam string            `json:"cursor_param,omitzero" doc:"For json_api: the query parameter that takes that cursor"`
	PageParam   string            `json:"page_param,omitzero" doc:"For json_api: the query parameter that counts pages from 1"`
	Pages       int               `json:"pages,omitzero" doc:"For json_api: read only so many pages. The connection then finds no deletions."`
}

func (p *PollSettings) check(d *Definition) error {
	if err := cmp.Or(checkListURL(d.URL), d.Map.require()); err != nil {
		return err
	}
	switch _, isPath := d.Map.ListPath(); {
	case d.TLS != (workflow.BrokerTLS{}):
		return d.foreign("tls")
	case !isPath:
		return refusal.Field("map.each", "is the path to a page's list, such as body.data; choose among the items with map.if")
	case p.CursorParam != "" && p.NextPath == "":
		return refusal.Field("cursor_param", "needs next_path, which says where a reply has the cursor")
	case p.PageParam != "" && p.NextPath != "":
		return refusal.Field("page_param", "cannot be used with next_path; remove one of them")
	case p.Pages < 0:
		return refusal.Field("pages", "is at least 1")
	}
	return cmp.Or(p.Interval.Within("interval", time.Second, 31*times.Day), refusal.Within("auth", d.Auth.checkForAPI()), refusal.InOrder("headers", p.Headers, checkHeader))
}

// checkListURL checks a URL as far as that is possible before its secrets are filled in.
func checkListURL(text string) error {
	if text == "" {
		return refusal.Field("url", "is required: the address of the list")
	} else if strings.Contains(text, "{{") {
		return nil
	}
	address, err := data.ParseWebURL(text)
	if err != nil {
		return refusal.Field("url", "%v", err)
	} else if address.User != nil {
		return refusal.Field("url", "holds a credential, which must not be stored or exported; use auth")
	}
	return nil
}

func checkHeader(name, value string) error {
	switch {
	case !data.IsHeaderName(name) || strings.ContainsFunc(value, data.IsControl):
		return refusal.ErrInvalid.Because("is not a valid header")
	case credentialName.MatchString(name) || strings.Contains(value, "{{"):
		return refusal.ErrInvalid.Because("is stored and sent as it is written; send a credential with auth.token and auth.header")
	}
	return nil
}

func (a Auth) checkForAPI() error {
	switch {
	case a.Token != "" && a.Username+a.Password != "":
		return refusal.Field("token", "cannot be used with username and password; remove one or the other")
	case a.Token == "" && a.Header+a.QueryParam != "":
		return refusal.Field("token", "is required with header or query_param")
	case a.Header != "" && a.QueryParam != "":
		return refusal.Field("header", "cannot be used with query_param; remove one of them")
	case a.Header != "" && !data.IsHeaderName(a.Header):
		return refusal.Field("header", "is not the name of a header")
	}
	return nil
}

func (*PollSettings) templates(d *Definition) []template {
	return []template{
		{"url", &d.URL, false}, {"auth.token", &d.Auth.Token, true},
		// An API that takes a user name alone takes its key there.
		{"auth.username", &d.Auth.Username, d.Auth.Password == ""}, {"auth.password", &d.Auth.Password, true},
	}
}

var (
	pathStep  = regexp.MustCompile(`\.(\w+)|\['([^'.\\]+)'\]|\["([^".\\]+)"\]`)
	fixedText = regexp.MustCompile(`^\s*('[^']*'|"[^"]*")\s*$`)
)

// pathIn returns the dotted path that an expression selects in a variable, if that is all that the expression does.
func pathIn(variable, source string) (path string, isPath bool) {
	rest, found := strings.CutPrefix(strings.TrimSpace(source), variable)
	if !found || pathStep.ReplaceAllString(rest, "") != "" {
		return "", false
	}
	return strings.TrimPrefix(pathStep.ReplaceAllString(rest, ".$1$2$3"), "."), true
}

// ListPath returns the dotted path to the list in a polled page. It is empty if the page is the list.
func (m *Map) ListPath() (path string, isPath bool) { return pathIn("body", cmp.Or(m.Each, "body")) }

// IDPath returns the dotted path to what tells a polled item from all others, or "" if no one member does.
func (m *Map) IDPath() string {
	if !fixedText.MatchString(m.Type) {
		return ""
	}
	path, _ := pathIn("item", cmp.Or(m.ID, "item.id"))
	return path
}

// Listed maps one item of a polled list. The change names its record, as far as possible, even if the map passes over the item.
func (m *Map) Listed(item data.JSON, now time.Time) (c Change, selected bool) {
	c = m.itemOrPassedOver(Message{Body: item}.Scope(now), Change{Data: item})
	return c, !c.PassedOver
}
