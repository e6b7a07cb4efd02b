package client

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
)

// Problem is the server's refusal of a request.
type Problem struct {
	Status int    `json:"status"`
	Code   string `json:"code"`   // stable; branch on this
	Detail string `json:"detail"` // the cause and the remedy
	Field  string `json:"field,omitzero"`
	Line   int    `json:"line,omitzero"`   // of the request's body
	Column int    `json:"column,omitzero"` // of an expression

	retryAfter int
}

func (p *Problem) Error() string { return p.Detail }

// Temporary reports whether the same request may succeed later.
func (p *Problem) Temporary() bool {
	return slices.Contains([]int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, p.Status)
}

// HasCode reports whether err is a Problem with a code, such as "unknown_record".
func HasCode(err error, code string) bool {
	problem, ok := errors.AsType[*Problem](err)
	return ok && problem.Code == code
}

// problemOf also stands in for a proxy, whose answer has no code.
func problemOf(response *http.Response) *Problem {
	var p Problem
	if json.UnmarshalRead(io.LimitReader(response.Body, 1<<20), &p) != nil || p.Code == "" {
		p = Problem{Detail: "the answer was " + response.Status + ", and not one of Onset's; check the server's address"}
	}
	p.Status = response.StatusCode
	p.retryAfter, _ = strconv.Atoi(response.Header.Get("Retry-After"))
	return &p
}
