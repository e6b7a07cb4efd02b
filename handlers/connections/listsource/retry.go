package listsource

import (
	"context"
	"fmt"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/handlers/apps/jsonapi"
	"github.com/onset-engine/onset/handlers/connections"
)

// Retrier implements connections.Kind. A poll that changes nothing leaves no trace, so only the API knows whether an item is out of date.
func (Kind) Retrier(src connections.Source) connections.Retrier { return (&retrier{Source: src}).retry }

type recordName struct{ of, id string }

// retrier reads the list once, when the first message needs it.
type retrier struct {
	connections.Source
	listed  map[recordName]connection.Change
	isWhole bool
	err     error
}

// retry returns the change of the message's item as the list has it now, and no change if the item has left the list.
func (r *retrier) retry(ctx context.Context, m connection.Message) (connections.Retried, error) {
	old, _ := r.Map.Listed(m.Body, r.Now)
	if old.Type == "" || old.ID == "" {
		return connections.Retried{Changes: []connection.Change{old}}, nil
	} else if r.listed == nil {
		r.read(ctx)
	}
	if now, found := r.listed[recordName{old.Type, old.ID}]; found {
		return connections.Retried{Changes: []connection.Change{now}, Current: true}, nil
	} else if r.isWhole || r.err != nil {
		return connections.Retried{}, r.err
	}
	return connections.Retried{Changes: []connection.Change{old}}, nil
}

func (r *retrier) read(ctx context.Context) {
	api := newAPI(r.Source)
	defer api.close()
	r.listed = map[recordName]connection.Change{}
	list, err := api.read(ctx, jsonapi.ReadList)
	if err != nil {
		r.err = fmt.Errorf("the list cannot be read: %w", err)
		return
	}
	r.isWhole = list.Doubt == "" && r.Pages == 0
	for _, item := range list.Items {
		c, _ := r.Map.Listed(item.Record, r.Now)
		r.listed[recordName{c.Type, c.ID}] = c
	}
}
