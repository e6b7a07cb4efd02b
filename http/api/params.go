package api

import (
	"bytes"
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/workers"
	"github.com/onset-engine/onset/projections/paging"
)

// This file has the parameters that several routes share. The types are exported only so that huma can fill them in
// where they are embedded.

// Named is the path parameter that names a workflow, a trigger or a secret, for example.
type Named struct {
	Name string `path:"name"`
}

// Identified is the path parameter that identifies a run, a task, an activity or a key.
type Identified struct {
	ID string `path:"id"`
}

// with parses the id and calls f with it. Text that is not an id is refused as unknown.
func with[R any](p Identified, unknown *refusal.Reason, f func(event.ID) (R, error)) (result R, _ error) {
	var id event.ID
	if id.UnmarshalText([]byte(p.ID)) != nil {
		return result, unknown.Because("%.60q is not an id that Onset gave out", p.ID)
	}
	return f(id)
}

func optionalID(field, text string) (id event.ID, _ error) {
	if text == "" {
		return id, nil
	}
	err := id.UnmarshalText([]byte(text))
	return id, refusal.Within(field, err)
}

// Paged holds the parameters of a list.
type Paged struct {
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	Cursor string `query:"cursor" doc:"The value of next in the previous page"`
}

// pagedParams is implemented by the parameter types that embed Paged.
type pagedParams interface{ paged() }

func (Paged) paged() {}

func page[T any](p Paged, list func(paging.Query) (paging.List[T], error)) (paging.List[T], error) {
	q, err := paging.Parse(p.Cursor, p.Limit)
	if err != nil {
		return paging.List[T]{}, err
	}
	return list(q)
}

// pageByTime is like page, for a list that is ordered by due time.
func pageByTime[T any](p Paged, list func(after paging.Place, limit int) (paging.List[T], error)) (paging.List[T], error) {
	after, err := paging.ParsePlace(p.Cursor)
	if err != nil {
		return paging.List[T]{}, err
	}
	return list(after, p.Limit)
}

// pageFor is like page, for a list that needs nothing but the caller.
func pageFor[T any](r *request, p Paged, list func(*call.Call, paging.Query) (paging.List[T], error)) (paging.List[T], error) {
	return page(p, func(q paging.Query) (paging.List[T], error) { return list(r.Call, q) })
}

// Past is the parameter of a read that can go back in time.
type Past struct {
	AsOf string `query:"as_of" doc:"An RFC 3339 time, or a position in the log"`
}

func asOf[R any](p Past, read func(call.Moment) (R, error)) (result R, _ error) {
	at, err := call.ParseMoment("as_of", p.AsOf)
	if err != nil {
		return result, err
	}
	return read(at)
}

// OfType holds the path parameters that name a record type.
type OfType struct {
	Connection string `path:"connection"`
	Type       string `path:"type"`
}

func (p OfType) of() data.RecordType { return data.RecordType(p) }

// OneRecord holds the path parameters that name a record.
type OneRecord struct {
	OfType
	ID string `path:"id" doc:"Any text, URL-escaped"`
}

func (p OneRecord) ref() data.Reference { return data.Reference{RecordType: p.of(), ID: p.ID} }

// DryRunParam is the parameter that asks for a dry run. The request's body can ask for one too.
type DryRunParam struct {
	DryRun bool `query:"dry_run"`
}

type dryRunBody struct {
	DryRun bool `json:"dry_run,omitzero" doc:"The task only counts"`
}

// object reads a body that is a merge patch.
func (b rawBody) object() (data.JSON, error) {
	patch, err := data.Clean(data.Text(b))
	if err == nil && !bytes.HasPrefix(patch, []byte("{")) {
		return nil, refusal.ErrInvalid.Because("a patch is a JSON object")
	}
	return patch, err
}

// Waiting is the parameter of a request that can wait for its result.
type Waiting struct {
	Wait string `query:"wait" doc:"How long to wait, such as 10s; at most 5m"`
}

func parseWait(text string) (time.Duration, error) {
	var wait times.Duration
	if err := wait.UnmarshalText([]byte(cmp.Or(text, "0s"))); err != nil {
		return 0, refusal.Within("wait", err)
	}
	return time.Duration(wait), wait.Within("wait", 0, workers.MaxWait)
}
