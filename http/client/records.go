package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"

	"github.com/onset-engine/onset/domain/data"
)

// The small types that the API shares with the engine.
type (
	JSON       = data.JSON
	RecordType = data.RecordType
	Reference  = data.Reference
)

// Ref names a record.
func Ref(connection, recordType, id string) Reference {
	return Reference{RecordType: RecordType{Connection: connection, Type: recordType}, ID: id}
}

func recordPath(ref Reference, rest ...string) string {
	return pathOf(append([]string{"records", ref.Connection, ref.Type, ref.ID}, rest...)...)
}

// Record is a record's current data.
type Record struct {
	Reply     `json:"-"`
	ID        string    `json:"id"`
	Data      JSON      `json:"data"`
	Version   int       `json:"version"`
	UpdatedAt time.Time `json:"updated_at"`
}

// Written is what a write did.
type Written struct {
	Change   string `json:"change"`   // created, updated, deleted, unchanged, stale or suppressed
	Activity string `json:"activity"` // empty if the write created no activity
}

// WriteOption adjusts a write.
type WriteOption func(url.Values)

// WithoutTriggers marks the activities as silent, so that they fire no trigger. Use it to load history.
func WithoutTriggers() WriteOption { return func(q url.Values) { q.Set("triggers", "off") } }

// At sets the date of the activities. The default is now.
func At(date time.Time) WriteOption {
	return func(q url.Values) { q.Set("at", date.Format(time.RFC3339Nano)) }
}

// WithVersion gives a write or a deletion of one record its version in the source: a number, an RFC 3339 time or text. A write
// with a lower version than the record's is stale.
func WithVersion(version string) WriteOption { return func(q url.Values) { q.Set("version", version) } }

func (r request) with(options []WriteOption) request {
	for _, option := range options {
		option(r.query)
	}
	return r
}

func (c *Client) write(ctx context.Context, method string, ref Reference, body JSON, options []WriteOption) (Written, error) {
	return call[Written](ctx, c, request{method: method, path: recordPath(ref), query: url.Values{}, body: body}.with(options))
}

// Put creates or replaces a record.
func (c *Client) Put(ctx context.Context, ref Reference, record JSON, options ...WriteOption) (Written, error) {
	return c.write(ctx, http.MethodPut, ref, record, options)
}

// Patch applies a merge patch to a record.
func (c *Client) Patch(ctx context.Context, ref Reference, patch JSON, options ...WriteOption) (Written, error) {
	return c.write(ctx, http.MethodPatch, ref, patch, options)
}

// Delete deletes a record, and keeps its history. EraseRecord erases the history too.
func (c *Client) Delete(ctx context.Context, ref Reference, options ...WriteOption) (Written, error) {
	return c.write(ctx, http.MethodDelete, ref, nil, options)
}

// Batch is many records of one type, up to 64 MiB.
type Batch struct {
	Format  data.Format // NDJSON unless set
	Body    []byte
	IDField string // default: id
	Merge   bool   // each record is a merge patch
}

// Counts says what a batch did.
type Counts struct {
	Created    int `json:"created"`
	Updated    int `json:"updated"`
	Unchanged  int `json:"unchanged"`
	Stale      int `json:"stale"`
	Suppressed int `json:"suppressed"`
}

// Plus adds two counts.
func (c Counts) Plus(o Counts) Counts {
	return Counts{c.Created + o.Created, c.Updated + o.Updated, c.Unchanged + o.Unchanged, c.Stale + o.Stale, c.Suppressed + o.Suppressed}
}

var mediaTypes = map[data.Format]string{data.NDJSON: "application/x-ndjson", data.Array: "application/json", data.CSV: "text/csv"}

// WriteBatch stores all of a batch, in its order, or none of it.
func (c *Client) WriteBatch(ctx context.Context, of RecordType, b Batch, options ...WriteOption) (Counts, error) {
	return call[Counts](ctx, c, request{
		method: http.MethodPost, path: pathOf("records", of.Connection, of.Type), body: b.Body, mediaType: mediaTypes[b.Format],
		query: queryOf("id", b.IDField, "mode", onlyIf(b.Merge, "merge")),
	}.with(options))
}

// Record reads a record.
func (c *Client) Record(ctx context.Context, ref Reference) (Record, error) {
	return c.RecordAsOf(ctx, ref, "")
}

// RecordAsOf reads a record as of an RFC 3339 time or a position in the log.
func (c *Client) RecordAsOf(ctx context.Context, ref Reference, moment string) (Record, error) {
	return call[Record](ctx, c, get(recordPath(ref), queryOf("as_of", moment)))
}

// Records lists a type's records, newest first.
func (c *Client) Records(ctx context.Context, of RecordType) iter.Seq2[Record, error] {
	return list[Record](ctx, c, pathOf("records", of.Connection, of.Type))
}

// Entry is one item of a timeline.
type Entry struct {
	Reply    `json:"-"`
	Kind     string    `json:"kind"` // activity or trigger
	Activity string    `json:"activity"`
	At       time.Time `json:"at"`
	Position int64     `json:"position"`
	Erased   bool      `json:"erased"`
	Referrer *Referrer `json:"referrer"` // nil if the entry is about the timeline's own record

	// These fields are set if Kind is "activity".
	Change  string                      `json:"change"`
	Changes map[string]data.FieldChange `json:"changes"`
	Actor   string                      `json:"actor"`
	Silent  bool                        `json:"silent"`
	Run     string                      `json:"run"` // the run that wrote the record, if any
	// Transaction is the same for all the writes of one transaction, in the source or of WriteChanges.
	Transaction string `json:"transaction"`

	// These fields are set if Kind is "trigger". They hold the trigger's decision about the activity.
	Trigger        string    `json:"trigger"`
	TriggerVersion int       `json:"trigger_version"`
	Status         string    `json:"status"`
	Reason         string    `json:"reason"`
	Message        string    `json:"message"`
	Runs           []string  `json:"runs"`
	Origin         string    `json:"origin"`
	Label          string    `json:"label"`
	Until          time.Time `json:"until"` // when a timer is due, a hold ends, or a requeue expires
	Due            time.Time `json:"due"`   // when the timer that led to the entry was due
	Was            time.Time `json:"was"`   // when the timer was due before it was moved or called off
	By             string    `json:"by"`    // the activity that called off the timer, or that made cancel_if end the run
}

// Timeline lists what happened to a record, newest first.
func (c *Client) Timeline(ctx context.Context, ref Reference) iter.Seq2[Entry, error] {
	return list[Entry](ctx, c, recordPath(ref, "timeline"))
}

type dryRunBody struct {
	DryRun bool `json:"dry_run,omitzero"`
}

// EraseRecord starts a task that erases a record's data everywhere, and returns the task's id.
func (c *Client) EraseRecord(ctx context.Context, ref Reference, dryRun bool) (string, error) {
	return c.start(ctx, post(recordPath(ref, "erase"), dryRunBody{dryRun}))
}

// Readmit lets an erased record's id be written again.
func (c *Client) Readmit(ctx context.Context, ref Reference) error {
	_, err := call[JSON](ctx, c, request{method: http.MethodDelete, path: recordPath(ref, "suppression")})
	return err
}
