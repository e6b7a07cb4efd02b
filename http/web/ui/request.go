package ui

import (
	"math"
	"mime"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/http/api"
	"github.com/onset-engine/onset/projections/paging"
)

const (
	// maxPost limits the size of a posted form, as the browser has encoded it.
	maxPost = 1 << 20
	// PageSize is how many items a list shows at once.
	PageSize = 50
)

// Request is a request from a browser.
type Request struct {
	Site    *Site
	HTTP    *fiber.Ctx
	Account *Account   // set if the page is for a member who is signed in
	Call    *call.Call // set by Authorize
	Form    url.Values // what was posted to an action
	File    File       // what was uploaded to an action
}

// Param returns a decoded parameter of the route's path.
func (r *Request) Param(name string) string {
	value, _ := url.PathUnescape(r.HTTP.Params(name))
	return value
}

// Query returns a parameter of the URL's query.
func (r *Request) Query(name string) string { return r.HTTP.Query(name) }

// Here returns the page's own path and query. The changes are alternating names and values, as in With.
func (r *Request) Here(changes ...string) string { return With(r.HTTP.OriginalURL(), changes...) }

// Paging reads the cursor that a Pager has put in the URL.
func (r *Request) Paging() (paging.Query, error) {
	q, err := paging.Parse(r.Query("cursor"), PageSize)
	q.Quick = r.IsPageLoad()
	return q, err
}

// IsPageLoad reports whether the user waits for a whole page. A scan then gives up early, and Scanned goes on with it.
func (r *Request) IsPageLoad() bool { return !r.fromHTMX() }

// All reads every page of a list that is known to be short, such as a workspace's accounts.
func All[T any](c *call.Call, list func(*call.Call, paging.Query) (paging.List[T], error)) (all []T, _ error) {
	for q := (paging.Query{Before: math.MaxInt64, Limit: paging.MaxLimit}); ; {
		page, err := list(c, q)
		if all = append(all, page.Items...); err != nil || page.Next == nil {
			return all, err
		} else if q, err = paging.Parse(*page.Next, q.Limit); err != nil {
			return nil, err
		}
	}
}

// Time reads a datetime-local control, which the page sends as RFC 3339. It returns the zero time for an empty
// control.
func (r *Request) Time(name string) (time.Time, error) {
	text := r.Query(name)
	if r.Form != nil {
		text = r.Form.Get(name)
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil && text != "" {
		return at, refusal.Field(name, "is not a date and a time")
	}
	at, err = data.BoundTime(at)
	return at.UTC(), refusal.Within(name, err)
}

// Posted reads what a page's form has sent.
func (r *Request) Posted() (url.Values, error) {
	if mediaType, _, _ := mime.ParseMediaType(r.HTTP.Get(fiber.HeaderContentType)); mediaType != fiber.MIMEApplicationForm {
		return nil, api.ErrUnsupported.Because("send the body as %s", fiber.MIMEApplicationForm)
	}
	body, err := api.ReadAtMost(r.HTTP, maxPost)
	if err != nil {
		return nil, err
	}
	values, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, refusal.ErrMalformed.Because("the body is not form encoding: %v", err)
	}
	return values, nil
}

func (r *Request) checkTarget() error {
	values, err := url.ParseQuery(string(r.HTTP.Request().URI().QueryString()))
	if err != nil {
		return refusal.ErrMalformed.Because("the address is not valid")
	}
	for _, name := range r.HTTP.Route().Params {
		values.Add(name, r.Param(name))
	}
	return checkText(values)
}

// checkText refuses text that PostgreSQL cannot store. A record's id is exempt, because it is hashed.
func checkText(values url.Values) error {
	for name, each := range values {
		if text := strings.Join(each, " "); name != "id" && (!utf8.ValidString(text) || strings.ContainsRune(text, 0)) {
			return refusal.Field(strings.ToValidUTF8(name, "?"), "is not valid text")
		}
	}
	return nil
}

// fromHTMX reports whether htmx sent the request, so that the reply is not shown as a page.
func (r *Request) fromHTMX() bool { return r.HTTP.Get("HX-Request") != "" }
