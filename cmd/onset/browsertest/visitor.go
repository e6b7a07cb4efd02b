package browsertest

import (
	"errors"
	"fmt"
	"html"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// Visitor asks for pages by plain HTTP. It keeps cookies, and follows no redirect.
type Visitor struct {
	enginetest.Client
	Cookies map[string]string
	CSRF    string // the CSRF token of the last page that had one
}

// NewVisitor returns a visitor that is not signed in.
func NewVisitor(e *enginetest.Engine) *Visitor {
	return &Visitor{Client: e.With(""), Cookies: map[string]string{}}
}

// Invite returns the path of a sign-in link. If a role is given, Invite adds the member first.
func Invite(e *enginetest.Engine, name, role string) string {
	return strings.TrimPrefix(e.OK("POST /v1/sign-in-links", fmt.Sprintf(`{"name":%q,"role":%q}`, name, role)).Text("url"), e.URL)
}

// SignedIn adds a member who is named after the role, such as "the admin", and
// returns a visitor that is signed in as that member.
func SignedIn(e *enginetest.Engine, role string) *Visitor {
	v := NewVisitor(e)
	require.Equal(e.T, http.StatusSeeOther, v.UseLink(Invite(e, "the "+role, role), "").Status)
	v.Page("/me")
	return v
}

// UseLink signs in by a link, and sets a password if one is given.
func (v *Visitor) UseLink(link, password string) enginetest.Reply {
	v.Page(link)
	return v.Request("POST "+link, "onset:csrf="+v.CSRF+"&password="+password)
}

// PressSSO presses the sign-in page's button for single sign-on. form holds the page's other fields.
func (v *Visitor) PressSSO(form string) enginetest.Reply {
	v.Page("/sign-in")
	return v.Request("POST /sso/start", "onset:csrf="+v.CSRF+"&"+form)
}

// BeginSSO calls PressSSO, and returns the URL at the identity provider that the visitor is sent to.
func (v *Visitor) BeginSSO(form string) string {
	page := v.PressSSO(form)
	authURL, found := strings.CutPrefix(page.Header.Get("Refresh"), "0; url=")
	require.True(v.T, found, page.Body)
	return authURL
}

// Page sends a GET request, and accepts any status.
func (v *Visitor) Page(path string) enginetest.Reply { return v.Request("GET "+path, "") }

// Act posts a form as the console's script does.
func (v *Visitor) Act(path, form string) enginetest.Reply {
	return v.Request("POST "+path, "onset:csrf="+v.CSRF+"&"+form, "HX-Request", "true")
}

// Upload posts a form with a file as the console's script does. form is URL-encoded.
func (v *Visitor) Upload(path, form, fileName, content string) enginetest.Reply {
	values, err := url.ParseQuery("onset:csrf=" + v.CSRF + "&" + form)
	require.NoError(v.T, err)
	var body strings.Builder
	parts := multipart.NewWriter(&body)
	for name := range values {
		require.NoError(v.T, parts.WriteField(name, values.Get(name)))
	}
	file, err := parts.CreateFormFile("file", fileName)
	require.NoError(v.T, err)
	_, err = io.WriteString(file, content)
	require.NoError(v.T, errors.Join(err, parts.Close()))
	return v.Request("POST "+path, body.String(), "HX-Request", "true", "Content-Type", parts.FormDataContentType())
}

// ActionIn returns the path to which a button, or the form that holds it, posts. The label must be the button's whole text.
func ActionIn(t require.TestingT, reply enginetest.Reply, label string) string {
	before, _, found := strings.Cut(reply.Body, ">"+html.EscapeString(label)+"</button>")
	require.True(t, found, "no button %s in: %s", label, TextOf(reply))
	paths := actionPath.FindAllStringSubmatch(before, -1)
	return html.UnescapeString(paths[len(paths)-1][1])
}

var actionPath = regexp.MustCompile(`hx-post="([^"]*)"`)

// HiddenIn returns a page's hidden controls, URL-encoded.
func HiddenIn(reply enginetest.Reply) string {
	values := url.Values{}
	for _, control := range hiddenControl.FindAllStringSubmatch(reply.Body, -1) {
		values.Add(control[1], html.UnescapeString(control[2]))
	}
	return values.Encode()
}

var hiddenControl = regexp.MustCompile(`<input type="hidden" name="([^"]*)" value="([^"]*)">`)

var csrfToken = regexp.MustCompile(`name="onset:csrf" value="([^"]*)"`)

// Request sends a request with the visitor's cookies. body is a URL-encoded form.
func (v *Visitor) Request(call, body string, headers ...string) enginetest.Reply {
	var cookies []string
	for name, value := range v.Cookies {
		cookies = append(cookies, name+"="+value)
	}
	reply := v.Send(call, body, append([]string{"Content-Type", "application/x-www-form-urlencoded", "Cookie", strings.Join(cookies, "; ")}, headers...)...)
	for _, c := range (&http.Response{Header: reply.Header}).Cookies() {
		v.Cookies[c.Name] = c.Value
	}
	if found := csrfToken.FindStringSubmatch(reply.Body); found != nil {
		v.CSRF = found[1]
	}
	return reply
}

var tag = regexp.MustCompile(`(?s)<head>.*</head>|<[^>]*>`)

// Reads returns all the text of a page.
func (v *Visitor) Reads(path string) string {
	page := v.Page(path)
	require.Equal(v.T, http.StatusOK, page.Status, page.Body)
	return TextOf(page)
}

// TextOf returns all the text of a page or a dialog.
func TextOf(page enginetest.Reply) string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(page.Body, " "))), " ")
}
