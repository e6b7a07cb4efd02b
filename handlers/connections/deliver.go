package connections

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/records"
)

// Delivered says what became of the items of one call to a webhook.
type Delivered struct {
	Written   int  `json:"written" doc:"How many records were created, updated or deleted"`
	Unchanged int  `json:"unchanged"`
	Stale     int  `json:"stale" doc:"How many items were older than their records"`
	SetAside  int  `json:"set_aside" doc:"1 if the message is set aside, because an item could not be stored or the connection is paused"`
	Repeated  bool `json:"repeated,omitzero" doc:"The sender has sent this message before. The counts are those of that time."`
}

var errPaused = errors.New("the message came while the connection was paused, and is stored when the connection is resumed")

// Deliver stores a message that a source has sent to Onset. If the connection is paused, it holds the message among those that are
// set aside. It fails with eventstore.ErrOutdated unless the configuration is still at the position at which the connection was read.
func Deliver(c *call.Call, to *connection.Connection, position event.Position, t connection.Transaction) (Delivered, error) {
	if t.Held = to.Paused; t.Held {
		t.Changes = append([]connection.Change(nil), t.Changes...)
		for i := range t.Changes {
			t.Changes[i].Problem = cmp.Or(t.Changes[i].Problem, errPaused)
		}
	}
	p := prepare(c.Hasher(), to.Name, []connection.Transaction{t})
	delivered, err := call.Command[Delivered]{
		Size: p.size + len(t.Message.Body) + len(t.Message.Text), Prefetch: p.prefetch,
		StillValid: func(_ *eventstore.Tx, cat *catalog.Catalog) bool { return cat.Position == position },
		Decide: func(tx *eventstore.Tx, _ *catalog.Catalog) (Delivered, error) {
			if err := records.CheckBacklog(tx); err != nil {
				return Delivered{}, err
			}
			w := p.writing(tx)
			w.all()
			return Delivered{Written: w.Written, Unchanged: w.Unchanged, Stale: w.Stale, SetAside: w.SetAside}, nil
		},
	}.Run(c)
	delivered.Repeated = c.Repeated
	return delivered, err
}

// Webhook is the Kind whose source calls Onset.
type Webhook struct{}

// Check implements Kind. A valid webhook has no source to ask.
func (Webhook) Check(context.Context, Source) []connection.Finding { return nil }

// Retrier implements Kind.
func (Webhook) Retrier(src Source) Retrier {
	return func(_ context.Context, m connection.Message) (Retried, error) {
		return Retried{Changes: src.Map.Apply(m, src.Now)}, nil
	}
}

// storeHeld stores the messages that came while a webhook was paused, oldest first. Those that fail stay set aside.
func storeHeld(c *call.Call, resumed *connection.Connection) error {
	src := Source{Definition: resumed.Definition, Name: resumed.Name, Now: c.Node.Store.Clock.At(time.Now()).UTC()}
	_, err := retry(c, Webhook{}, src, nil, func(m Message) bool { return m.Held })
	return err
}
