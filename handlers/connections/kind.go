// Package connections declares connections, reads their sources, and stores what the sources say as records. Its subpackages
// hold a reader for each kind of source.
package connections

import (
	"context"
	"time"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/redact"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/egress"
	"github.com/onset-engine/onset/projections/connectionstate"
)

// Source is all that is needed to reach a connection's source.
type Source struct {
	// Definition has its secrets filled in.
	connection.Definition
	Name   string
	Dialer *egress.Dialer
	// Now is when the source was looked up. A reader uses Sink.Now.
	Now time.Time
	// Claim names what the connection has made in the source. Nothing has that name until a reader has called Sink.TakeClaim.
	Claim string
	// Cursor and Notes are what the reader last stored. They are nil for a new connection.
	Cursor, Notes data.JSON

	redactor redact.Redactor
}

// Kind is the code for one kind of source.
type Kind interface {
	// Check lists what keeps the connection from working. It changes nothing.
	Check(context.Context, Source) []connection.Finding
	// Retrier prepares to try the messages of one request again.
	Retrier(Source) Retrier
}

// Retrier returns the changes of a message that was set aside, under the connection's present definition.
type Retrier func(context.Context, connection.Message) (Retried, error)

// Retried is what a message gives when it is tried again.
type Retried struct {
	Changes []connection.Change
	// Current says that the changes were just read from the source. Otherwise a change that no version orders is stale if its
	// record has been written from a later message.
	Current bool
}

// Reader is a Kind whose source Onset goes to.
type Reader interface {
	// Read follows the source until the context ends or it fails. It is called again after a pause.
	Read(context.Context, *Sink) error
}

// Remover is a Kind that makes things in its source.
type Remover interface {
	// Remove removes what was made under the source's claim. It succeeds if nothing is left to remove.
	Remove(context.Context, Source) error
}

// Meter is a Kind whose source keeps changes for a connection that is paused.
type Meter interface {
	// Measure asks the source how much it keeps. It changes nothing, and leaves no session open.
	Measure(context.Context, Source) (connection.Report, error)
}

// Service has the commands and queries of connections that reach their sources.
type Service struct {
	node   *call.Node
	dialer *egress.Dialer
	kinds  map[connection.Kind]Kind
}

// New makes the service.
func New(node *call.Node, dialer *egress.Dialer, kinds map[connection.Kind]Kind) *Service {
	return &Service{node, dialer, kinds}
}

// source fills in a definition's secrets, and adds what the connection has stored.
func (svc *Service) source(s *eventstore.Session, name string, d *connection.Compiled) (Source, error) {
	state := connectionstate.Get(s, name)
	resolved, revealed, err := d.Resolve(func(secret string) string {
		value, _ := svc.node.Vault.Get(s, vault.NamedSecret, secret)
		return value
	})
	src := Source{Definition: resolved, Name: name, Dialer: svc.dialer, Now: s.Now, Claim: claimName(s, state), redactor: redact.New(revealed)}
	src.Cursor, src.Notes = connectionstate.Cursor(s, state)
	return src, err
}

func claimName(s *eventstore.Session, state connection.State) string {
	return connection.NameOf(s.Event(state.Claim.Position()))
}

// Redact returns text from the source without any of the connection's secrets. Valid JSON stays valid.
func (src Source) Redact(text string) string { return src.redactor.Replace(text) }

// maxError bounds an error that is stored or shown.
const maxError = 4000

// describe returns the text of an error, without any secret.
func (src Source) describe(err error) string {
	text := []rune(src.redactor.Replace(err.Error()))
	return string(text[:min(len(text), maxError)])
}
