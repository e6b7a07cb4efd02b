// Package console_test uses the console in Chromium and by plain HTTP.
package console_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/eventstore/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// shop is an engine whose workflow invoice is published.
type shop struct{ *enginetest.Engine }

func newShop(t *testing.T, options ...func(*enginetest.Engine)) shop {
	t.Helper()
	t.Parallel()
	s := shop{enginetest.New(t, options...)}
	s.Publish("invoice")
	return s
}

// invite gives the path of a sign-in link. With a role, it adds the member first.
func (s shop) invite(name, role string) string {
	return strings.TrimPrefix(s.OK("POST /v1/sign-in-links", fmt.Sprintf(`{"name":%q,"role":%q}`, name, role)).Text("url"), s.URL)
}

// browser is signed in by a link.
func (s shop) browser(t *testing.T, role string) *browsertest.Browser {
	b := browsertest.New(t, s.Engine)
	b.Open(s.invite("the "+role, role))
	b.Load(browsertest.Press("Sign in"))
	return b
}

func timelineOf(sale string) string {
	return "/records/timeline?connection=shop&type=sale&id=" + url.QueryEscape(sale)
}

// visitor asks for pages by plain HTTP. It keeps cookies, and follows no redirect.
type visitor struct {
	enginetest.Client
	cookies map[string]string
	csrf    string
}

func (s shop) visitor() *visitor { return &visitor{Client: s.With(""), cookies: map[string]string{}} }

func (s shop) signedIn(role string) *visitor {
	v := s.visitor()
	require.Equal(s.T, 303, v.useLink(s.invite("the "+role, role), "").Status)
	v.get("/me")
	return v
}

func (v *visitor) useLink(link, password string) enginetest.Reply {
	v.get(link)
	return v.send("POST "+link, "onset:csrf="+v.csrf+"&password="+password)
}

func (v *visitor) get(path string) enginetest.Reply { return v.send("GET "+path, "") }

// act posts as the console's script does.
func (v *visitor) act(path, form string) enginetest.Reply {
	return v.send("POST "+path, "onset:csrf="+v.csrf+"&"+form, "HX-Request", "true")
}

var csrfToken = regexp.MustCompile(`name="onset:csrf" value="([^"]*)"`)

func (v *visitor) send(call, body string, headers ...string) enginetest.Reply {
	var cookies []string
	for name, value := range v.cookies {
		cookies = append(cookies, name+"="+value)
	}
	reply := v.Send(call, body, append(headers, "Content-Type", "application/x-www-form-urlencoded", "Cookie", strings.Join(cookies, "; "))...)
	for _, c := range (&http.Response{Header: reply.Header}).Cookies() {
		v.cookies[c.Name] = c.Value
	}
	if found := csrfToken.FindStringSubmatch(reply.Body); found != nil {
		v.csrf = found[1]
	}
	return reply
}

var tag = regexp.MustCompile(`(?s)<head>.*</head>|<[^>]*>`)

// reads gives all the text of a page.
func (v *visitor) reads(path string) string {
	page := v.get(path)
	require.Equal(v.T, 200, page.Status, page.Body)
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(page.Body, " "))), " ")
}
