// Package sender describes a program that calls an API trigger or a webhook connection: what it sends, how it signs its
// calls, and how it verifies a URL.
package sender

import (
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/rules"
)

// Call is a request that has been authenticated and parsed.
type Call struct {
	Body    data.JSON
	Headers data.JSON // an object whose names are in lower case
	Query   data.JSON // an object of the URL's parameters
	Raw     string
}

// Scope returns what expressions see of the call. Source answers their lookups, and may be nil.
func (c *Call) Scope(now time.Time, source rules.Source) *rules.Scope {
	return &rules.Scope{Record: c.Body, Input: c.Body, Headers: c.Headers, Query: c.Query, RawBody: &c.Raw, Now: now, Source: source}
}
