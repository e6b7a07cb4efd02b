package scenario

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/onset-engine/onset/cmd/onset/sandbox"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/inbound"
	"github.com/onset-engine/onset/http/client"
)

func (s subject) checkWebhook(name string) error {
	if err := checkName("connection", name, slices.Collect(maps.Keys(s.Configuration.Connections))); err != nil {
		return refusal.Within("connection", err)
	} else if kind := s.Configuration.Connections[name].Kind; kind != connection.Webhook {
		return refusal.Field("connection", "%s is of the kind %s, and only a webhook can be called; write its records instead", name, kind)
	}
	return nil
}

// deliver sends a message to a webhook connection. A webhook also answers 200 to a message that it cannot store, so the
// status alone does not tell whether the call has worked.
func (c call) deliver(ctx context.Context, s *session) error {
	webhook, err := connection.Compile(c.Connection, s.Configuration.Connections[c.Connection])
	if err != nil {
		return err
	}
	request := inbound.Request{Header: c.Headers.Header(), Query: c.Query.Query(), Body: sandbox.BodyOf(c.Body)}
	if err := s.authenticate(ctx, "connections/"+c.Connection, webhook.Signature, request); err != nil {
		return err
	}
	reply, err := s.Send(ctx, http.MethodPost, s.WebhookPath(c.Connection)+"?"+request.Query, request.Header, bytes.NewReader(request.Body))
	if err != nil {
		return err
	} else if err := checkStatus(c.Status, reply); err != nil {
		return err
	} else if data.Parse(reply.Body).Get("written").Int() > 0 {
		s.noteMapped(c.Connection, webhook, request)
	}
	switch setAside := data.Parse(reply.Body).Get("set_aside").Int() > 0; {
	case setAside && !c.SetAside:
		messages, err := client.Collect(client.ConnectionsOf(s.API).SetAside(ctx, c.Connection), 1)
		if err != nil || len(messages) == 0 {
			return cmp.Or(err, errors.New("the message was set aside"))
		}
		return fmt.Errorf("the message was set aside: %s; if that is meant, add set_aside: true", messages[0].Error)
	case !setAside && c.SetAside:
		return errors.New("expected the message to be set aside, and it was not")
	}
	return nil
}

// noteMapped counts the records of a webhook's message among those that the scenario has written.
func (s *session) noteMapped(name string, webhook *connection.Compiled, request inbound.Request) {
	parsed, _ := request.Parse(webhook.Sender())
	for _, change := range webhook.Map.Apply(connection.Message{Body: parsed.Body, Headers: parsed.Headers, Query: parsed.Query}, s.Now()) {
		if change.Problem == nil {
			s.written = append(s.written, data.Reference{RecordType: data.RecordType{Connection: name, Type: change.Type}, ID: change.ID})
		}
	}
}
