package ui

import (
	"time"

	"github.com/gofiber/fiber/v2"
)

// cookie is the name of one that no script can read, and no other site's form can send.
type cookie string

// name has, under https, the prefix that keeps a neighbouring host from setting the cookie.
func (c cookie) name(r *Request) string {
	if r.Site.secure {
		return "__Host-" + string(c)
	}
	return string(c)
}

func (c cookie) read(r *Request) string { return r.HTTP.Cookies(c.name(r)) }

// set keeps a value for a while, or with no life given until the browser closes.
func (c cookie) set(r *Request, value string, life time.Duration) {
	set := c.of(r)
	set.Value, set.MaxAge = value, int(life.Seconds())
	r.HTTP.Cookie(set)
}

func (c cookie) clear(r *Request) {
	cleared := c.of(r)
	cleared.Expires = time.Unix(1, 0)
	r.HTTP.Cookie(cleared)
}

// of is Lax, so that a member who follows a link from their mail is still signed in.
func (c cookie) of(r *Request) *fiber.Cookie {
	return &fiber.Cookie{Name: c.name(r), Path: "/", HTTPOnly: true, Secure: r.Site.secure, SameSite: fiber.CookieSameSiteLaxMode}
}
