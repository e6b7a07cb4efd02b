package client

import (
	"context"
	"iter"
	"net/http"
	"time"

	"github.com/onset-engine/onset/domain/data"
)

// Connections makes the calls about declared connections.
type Connections struct{ client *Client }

// ConnectionsOf returns the calls about the connections of a client's workspace.
func ConnectionsOf(c *Client) Connections { return Connections{c} }

// Connection is a declared connection with its state. Its JSON method also has the definition's other settings.
type Connection struct {
	Reply     `json:"-"`
	Name      string    `json:"name"`
	Kind      string    `json:"kind"`   // postgres, webhook, kafka, nats or json_api
	Status    string    `json:"status"` // snapshotting, streaming, failing or paused
	Lag       Lag       `json:"lag"`
	Snapshot  *Snapshot `json:"snapshot"` // nil unless one is under way
	Waiting   string    `json:"waiting"`  // what the connection is waiting for, if anything
	Server    string    `json:"server"`   // the product and version of a source that is a database
	LastError string    `json:"last_error"`
	Gaps      []Gap     `json:"gaps"`      // newest first
	SetAside  int64     `json:"set_aside"` // how many messages are set aside
	URL       string    `json:"url"`       // for a webhook, the URL that its sender calls
	Token     string    `json:"token"`     // a webhook's token, only in the reply that makes it
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// Lag is how far a connection is behind its source. Each kind reports the measures that its source has.
type Lag struct {
	Seconds  float64 `json:"seconds"`
	Bytes    int64   `json:"bytes"` // the write-ahead log that the source keeps for the connection
	Messages int64   `json:"messages"`
}

// Snapshot is the progress of reading a source whole.
type Snapshot struct {
	Part          string `json:"part"` // the table that is being read
	Rows          int64  `json:"rows"`
	EstimatedRows int64  `json:"estimated_rows"`
}

// Gap is a time that changes may have been missed.
type Gap struct {
	At      time.Time `json:"at"`
	Message string    `json:"message"`
}

func connectionPath(name string, rest ...string) string {
	return pathOf(append([]string{"connections", name}, rest...)...)
}

// Put declares a connection, or replaces its definition.
func (c Connections) Put(ctx context.Context, name string, definition JSON) (Connection, error) {
	return call[Connection](ctx, c.client, request{method: http.MethodPut, path: connectionPath(name), body: definition})
}

// Get reads a connection.
func (c Connections) Get(ctx context.Context, name string) (Connection, error) {
	return call[Connection](ctx, c.client, get(connectionPath(name), nil))
}

// List lists the declared connections.
func (c Connections) List(ctx context.Context) iter.Seq2[Connection, error] {
	return list[Connection](ctx, c.client, pathOf("connections"))
}

// Delete deletes a connection and what it made in its source. Its records stay.
func (c Connections) Delete(ctx context.Context, name string) error {
	_, err := call[JSON](ctx, c.client, request{method: http.MethodDelete, path: connectionPath(name)})
	return err
}

// Checked is the result of a connection's check.
type Checked struct {
	Reply    `json:"-"`
	OK       bool            `json:"ok"`
	Problems []SourceProblem `json:"problems"`
}

// SourceProblem is something that keeps a connection from working.
type SourceProblem struct {
	Message string `json:"message"`
	Fix     string `json:"fix"` // SQL that an administrator of the source can run, if any
}

// Check asks the source whether a definition can work, and changes nothing. A nil definition stands for the saved one.
func (c Connections) Check(ctx context.Context, name string, definition JSON) (Checked, error) {
	return call[Checked](ctx, c.client, request{method: http.MethodPost, path: connectionPath(name, "check"), body: definition, keyless: true})
}

// Pause stops reading a connection's source.
func (c Connections) Pause(ctx context.Context, name string) (Connection, error) {
	return call[Connection](ctx, c.client, post(connectionPath(name, "pause"), struct{}{}))
}

// Resume goes on reading a connection's source.
func (c Connections) Resume(ctx context.Context, name string) (Connection, error) {
	return call[Connection](ctx, c.client, post(connectionPath(name, "resume"), struct{}{}))
}

// Resync asks for the source to be read whole again. With force, the records that the source no longer has are deleted even if
// they are over 10%.
func (c Connections) Resync(ctx context.Context, name string, force bool) (Connection, error) {
	return call[Connection](ctx, c.client, post(connectionPath(name, "resync"), struct {
		Force bool `json:"force,omitzero"`
	}{force}))
}

// SetAsideMessage is a message that could not be stored.
type SetAsideMessage struct {
	Reply       `json:"-"`
	ID          string      `json:"id"`
	At          time.Time   `json:"at"`
	Transaction string      `json:"transaction"`
	Error       string      `json:"error"`
	Message     data.JSON   `json:"message"` // its body, and any headers, query and origin
	Items       []data.JSON `json:"items"`   // the other records' items, if the message has been erased with one of its records
}

// SetAside lists the messages that a connection has set aside, newest first.
func (c Connections) SetAside(ctx context.Context, name string) iter.Seq2[SetAsideMessage, error] {
	return list[SetAsideMessage](ctx, c.client, connectionPath(name, "set-aside"))
}

// Settlement says what became of the messages that were tried again or discarded.
type Settlement struct {
	Settled int    `json:"settled"` // how many are no longer set aside
	Failed  int    `json:"failed"`  // how many failed again
	Error   string `json:"error"`   // why the first of those failed
}

// Retry tries the messages with the given ids again.
func (c Connections) Retry(ctx context.Context, name string, ids ...string) (Settlement, error) {
	return c.settle(ctx, name, "retry", ids)
}

// RetryAll tries every message that is set aside again.
func (c Connections) RetryAll(ctx context.Context, name string) (Settlement, error) {
	return call[Settlement](ctx, c.client, post(connectionPath(name, "set-aside", "retry"), struct{}{}))
}

// Discard drops the messages with the given ids.
func (c Connections) Discard(ctx context.Context, name string, ids ...string) (Settlement, error) {
	return c.settle(ctx, name, "discard", ids)
}

// DiscardAll drops every message that is set aside.
func (c Connections) DiscardAll(ctx context.Context, name string) (Settlement, error) {
	return call[Settlement](ctx, c.client, post(connectionPath(name, "set-aside", "discard"), struct{}{}))
}

// settle sends nothing if there are no ids, because the API reads a missing list as all messages.
func (c Connections) settle(ctx context.Context, name, verb string, ids []string) (Settlement, error) {
	if len(ids) == 0 {
		return Settlement{}, nil
	}
	return call[Settlement](ctx, c.client, post(connectionPath(name, "set-aside", verb), struct {
		Messages []string `json:"messages"`
	}{ids}))
}
