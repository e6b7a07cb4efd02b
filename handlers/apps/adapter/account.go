package adapter

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/content"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/handlers/egress"
	"github.com/onset-engine/onset/handlers/runner"
)

// The limits of one call to a provider.
const (
	CallTime = 30 * time.Second
	MaxReply = 64 << 20
)

// Account holds what a provider needs to call its app. A source that has no account gets an Account with no Method.
type Account struct {
	Method   provider.Method
	Login    provider.Values // the account's settings, with their defaults
	Identity provider.Identity
	// Secret returns the token or the password. If renew is true, it first refreshes the OAuth2 token,
	// which the app has refused. A provider calls Secret before it connects, because Secret fails for an account that
	// may not be used.
	Secret func(ctx context.Context, renew bool) (string, error)
	// Client and Dialer apply the address guard and the proxy. A provider must not connect in any other way.
	Client *http.Client
	Dialer *egress.Dialer
}

// Request is one call of a JSON API.
type Request struct {
	Method string // default GET
	// Path is appended to the account's base_url. Escape user input in it with url.PathEscape. Path may also be a full
	// URL, such as a link to the next page, which must have the same host as base_url.
	Path   string
	Query  url.Values
	Header http.Header
	Body   data.JSON
	// TakesXML has a reply in XML converted to JSON. Otherwise such a reply is an error, as it may be a proxy's page.
	TakesXML bool
	// Sign adds the secret to the request. If Sign is nil, the secret is sent as a Bearer token.
	Sign func(r *http.Request, secret string)
	// Evaluate recognizes the provider's own kinds of failure. If it returns nil, the defaults apply: 401 is Denied, 429
	// is Throttled and any other failure is a StatusError.
	Evaluate func(Reply) error
}

// Reply is an HTTP response. Read its body with gjson paths.
type Reply struct {
	gjson.Result
	Status int
	Header http.Header
	Body   string
	// WasXML says that Body was converted from XML.
	WasXML bool

	badXML error // why the XML could not be converted
}

// RetryAfter returns the duration in the Retry-After header, or zero if there is none.
func (r Reply) RetryAfter() time.Duration { return runner.RetryAfter(r.Header.Get("Retry-After")) }

var nextLink = regexp.MustCompile(`<([^>]*)>[^,<]*;\s*rel="?next(?:["\s;,]|$)`)

// NextLink returns the URL of the next page from the Link header, or "" if there is none.
func (r Reply) NextLink() string {
	if found := nextLink.FindStringSubmatch(strings.Join(r.Header.Values("Link"), ",")); found != nil {
		return found[1]
	}
	return ""
}

// Call makes a request. If an OAuth2 token is refused, Call refreshes the token and tries once more.
func (a *Account) Call(ctx context.Context, r Request) (Reply, error) {
	reply, err := a.try(ctx, r, false)
	if denied, ok := errors.AsType[*Denied](err); ok && denied.Permission == "" && a.Method == provider.ByOAuth && reply.Status != 0 {
		return a.try(ctx, r, true)
	}
	return reply, err
}

func (a *Account) try(ctx context.Context, r Request, renew bool) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, CallTime)
	defer cancel()
	request, err := a.prepare(ctx, r, renew)
	if err != nil {
		return Reply{}, err
	}
	reply, err := a.send(request, r.TakesXML)
	if cause, ok := errors.AsType[*url.Error](err); ok {
		err = cause.Err // drop the URL, which may hold a secret
	}
	if err != nil {
		return Reply{}, fmt.Errorf("reach %s: %w", request.URL.Host, err)
	} else if r.Evaluate != nil {
		err = r.Evaluate(reply)
	}
	return reply, cmp.Or(err, a.evaluate(reply))
}

func (a *Account) prepare(ctx context.Context, r Request, renew bool) (*http.Request, error) {
	target, err := a.address(r)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, target.String(), bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"User-Agent": {"Onset"}, "Accept": {"application/json"}}
	if r.Body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if maps.Copy(request.Header, r.Header); a.Method == "" {
		return request, nil
	}
	secret, err := a.Secret(ctx, renew)
	if r.Sign != nil {
		r.Sign(request, secret)
	} else {
		request.Header.Set("Authorization", "Bearer "+secret)
	}
	return request, err
}

// address builds the request's URL. It refuses another host than the account's, so that credentials never go elsewhere.
func (a *Account) address(r Request) (*url.URL, error) {
	base, _ := url.Parse(a.Login["base_url"])
	if strings.HasPrefix(r.Path, "/") {
		r.Path = strings.TrimRight(base.String(), "/") + r.Path
	}
	target, err := data.ParseURL(r.Path)
	switch {
	case err != nil || strings.Contains(target.EscapedPath()+"/", "/../"):
		return nil, errors.New("a setting or a link does not make a valid address")
	case a.Method != "" && (target.Scheme != base.Scheme || !strings.EqualFold(target.Host, base.Host)):
		return nil, fmt.Errorf("the account is for %s://%s, so its credentials are not sent to %s://%s", base.Scheme, base.Host, target.Scheme, target.Host)
	case len(r.Query) > 0:
		query := target.Query()
		maps.Copy(query, r.Query)
		target.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	}
	return target, nil
}

func (a *Account) send(request *http.Request, takesXML bool) (Reply, error) {
	response, err := a.Client.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxReply+1))
	if len(body) > MaxReply {
		return Reply{}, ErrTooLarge
	}
	sent := content.ParseType(response.Header.Get("Content-Type"))
	decoded, _ := sent.Text(body) // an unknown encoding is read as UTF-8
	reply := Reply{Status: response.StatusCode, Header: response.Header}
	if value, err := data.Repair(decoded); err == nil {
		decoded = value
	} else if takesXML && sent.IsXML() && len(decoded) > 0 {
		if value, reply.badXML = content.FromXML(decoded); reply.badXML == nil {
			decoded, reply.WasXML = value, true
		}
	}
	reply.Body = string(decoded)
	reply.Result = gjson.Parse(reply.Body)
	return reply, err
}

// evaluate returns the default error for a reply. A successful reply whose body is not JSON is an error too, because a
// proxy's HTML page would otherwise read as an empty list.
func (a *Account) evaluate(r Reply) error {
	switch {
	case r.Status == http.StatusUnauthorized && a.Method != "":
		return &Denied{}
	case r.Status == http.StatusTooManyRequests, r.Status == http.StatusServiceUnavailable && r.RetryAfter() > 0:
		return &Throttled{r.RetryAfter()}
	case r.Status/100 != 2:
		return &StatusError{r}
	case r.badXML != nil:
		return fmt.Errorf("read the reply: %s", r.badXML.Error())
	case r.Body != "" && !gjson.Valid(r.Body):
		return fmt.Errorf("the reply is not JSON, but %.60q", r.Header.Get("Content-Type"))
	}
	return nil
}
