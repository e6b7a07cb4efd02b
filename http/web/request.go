package web

import (
	"mime"
	"net/url"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/http/api"
)

// maxPost bounds what a page may send, as the browser has encoded it.
const maxPost = 1 << 20

// request is one browser's, for a page.
type request struct {
	site    *Site
	http    *fiber.Ctx
	account *account // set where the page is for someone who is signed in
}

// page serves a handler under the headers that all pages have, and shows its error as a page.
func (s *Site) page(handler func(*request) error) fiber.Handler {
	return func(c *fiber.Ctx) error {
		c.Set(fiber.HeaderContentSecurityPolicy, "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
		c.Set(fiber.HeaderReferrerPolicy, "no-referrer") // a link's address is its secret
		c.Set(fiber.HeaderCacheControl, "no-store")
		c.Set(fiber.HeaderXContentTypeOptions, "nosniff")
		c.Set(fiber.HeaderXRobotsTag, "noindex")
		r := &request{site: s, http: c}
		if err := handler(r); err != nil {
			return r.fail(err)
		}
		return nil
	}
}

// posted reads what a page's form has sent.
func (r *request) posted() (url.Values, error) {
	if mediaType, _, _ := mime.ParseMediaType(r.http.Get(fiber.HeaderContentType)); mediaType != fiber.MIMEApplicationForm {
		return nil, api.ErrUnsupported.Because("send the body as %s", fiber.MIMEApplicationForm)
	}
	body, err := api.ReadAtMost(r.http, maxPost)
	if err != nil {
		return nil, err
	}
	values, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, refusal.ErrMalformed.Because("the body is not form encoding: %v", err)
	}
	return values, nil
}

// redirect has the browser get a path of the site.
func (r *request) redirect(path string) error {
	return r.http.Redirect(r.site.prefix+path, fiber.StatusSeeOther)
}
