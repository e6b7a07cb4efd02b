package forms_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// visitor asks for pages by plain HTTP. It keeps cookies, and follows no redirect.
type visitor struct {
	client  enginetest.Client
	cookies map[string]string
}

// page is a reply, with the path that gave it.
type page struct {
	enginetest.Reply
	path string
}

func (o office) visitor() visitor { return visitor{o.With(""), map[string]string{}} }

// signedIn gives a visitor who has signed in as a member.
func (o office) signedIn(name string) visitor {
	v := o.visitor()
	require.Equal(o.t, "/forms", v.signIn("/sign-in?next=/forms", name, password).leadsTo())
	return v
}

func (v visitor) signIn(path, name, password string) page {
	return v.submit(v.get(path), url.Values{"name": {name}, "password": {password}}.Encode())
}

func (v visitor) get(path string) page { return v.send("GET", path, "") }

// submit posts answers to a page, with its hidden fields.
func (v visitor) submit(p page, answers string) page {
	return v.send("POST", p.path, answers+"&"+p.hidden().Encode())
}

func (v visitor) send(method, path, body string, headers ...string) page {
	var cookies []string
	for name, value := range v.cookies {
		cookies = append(cookies, name+"="+value)
	}
	headers = append([]string{"Content-Type", "application/x-www-form-urlencoded", "Cookie", strings.Join(cookies, "; ")}, headers...)
	p := page{v.client.Send(method+" "+path, body, headers...), path}
	for _, c := range p.cookies() {
		v.cookies[c.Name] = c.Value
	}
	return p
}

func (p page) cookies() []*http.Cookie { return (&http.Response{Header: p.Header}).Cookies() }

// leadsTo gives a redirect's target, and else the body, for a failure to show.
func (p page) leadsTo() string {
	if p.Status != http.StatusSeeOther {
		return p.Body
	}
	return p.Header.Get("Location")
}

var (
	hiddenField = regexp.MustCompile(`<input type="hidden" name="([^"]*)" value="([^"]*)">`)
	tag         = regexp.MustCompile(`(?s)<head>.*</head>|<[^>]*>`)
)

func (p page) hidden() url.Values {
	values := url.Values{}
	for _, field := range hiddenField.FindAllStringSubmatch(p.Body, -1) {
		values.Set(field[1], html.UnescapeString(field[2]))
	}
	return values
}

// words gives all the text of the page.
func (p page) words() string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(p.Body, " "))), " ")
}
