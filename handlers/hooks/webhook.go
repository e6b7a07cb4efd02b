package hooks

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/sender"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/connections"
	"github.com/onset-engine/onset/handlers/inbound"
)

// Deliver authenticates a call to a webhook connection, and stores its changes as one transaction. The reply is set if the call
// was a challenge or a probe.
func (s *Service) Deliver(in Incoming) (delivered connections.Delivered, reply *string, err error) {
	c := s.node.Anonymous(in.Workspace)
	c.Actor = connections.Actor(in.Name)
	reply, err = s.accept(c, hookKey{in.Workspace, in.Name, true}, in, func(auth *hookAuth, request inbound.Parsed, now time.Time) (err error) {
		delivered, err = storeMessage(c, auth, request, now)
		return err
	})
	return delivered, reply, err
}

// maxTransactionName bounds a sender's id for a delivery, as far as the log keeps it.
const maxTransactionName = 128

func storeMessage(c *call.Call, auth *hookAuth, request inbound.Parsed, now time.Time) (connections.Delivered, error) {
	to, t := auth.webhook, connection.Transaction{Message: messageOf(request, auth.Signature)}
	var id string
	if err := c.Node.Store.Computing.With(context.Background(), c.Workspace, func() error {
		t.Changes, id = to.Map.Apply(t.Message, now), auth.DeliveryID(request.Call, now)
		return nil
	}); err != nil {
		return connections.Delivered{}, err
	}
	if len(id) <= maxTransactionName {
		t.Name = id
	}
	if c.Idempotency = nil; id != "" {
		// A message that is sent again after the map has changed may give other records, so it is no repeat.
		c.Idempotency = &call.Idempotency{Key: c.Hasher().Key("delivery", to.Name, to.CreatedAt.UTC().String(), string(data.Encode(to.Map)), id)}
	}
	return connections.Deliver(c, to, auth.revision, t)
}

// messageOf returns what a map sees of a call, which is also what is set aside. It has no signature, with which a reader of the
// message could send the call again.
func messageOf(request inbound.Parsed, signature *sender.Signature) connection.Message {
	m := connection.Message{
		Body:    request.Body,
		Headers: connection.WithoutCredentials(request.Headers, cmp.Or(signature, &sender.Signature{}).Header),
		Query:   connection.WithoutCredentials(request.Query, ""),
	}
	if len(m.Body) == 0 {
		m.Body, m.Text = nil, strings.ToValidUTF8(request.Raw, "\ufffd")
	}
	return m
}
