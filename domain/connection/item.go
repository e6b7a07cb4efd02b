package connection

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/rules"
)

// Item is one of several items of a message, in a form that can be mapped again without the message. An erasure removes the whole
// message, because any part of it may be about the erased record, and the other records' items then stand in for it.
type Item struct {
	Value data.JSON `json:"value"`
	// Results has what the map's members took from the rest of the message for this item.
	Results []Result `json:"results,omitzero"`
	// Version is the version that the message's format gives, if the map gives none.
	Version record.SourceVersion `json:"version,omitzero"`
	Record  event.Key            `json:"record,omitzero"` // zero if the map could not name the record
	Error   string               `json:"error,omitzero"`  // why the item was not stored

	each string // the member of the map that found the item
}

// Result is the value that an expression gave.
type Result struct {
	Expression string    `json:"expression"`
	Value      data.JSON `json:"value"`
}

var errOnlyItems = errors.New("the message was erased with one of its records, and only the other items are left")

// itemScope evaluates the members of a map for one item.
type itemScope struct {
	*rules.Scope
	item  *Item // nil unless the message has several items
	alone bool  // the message is gone, so the item's Results stand in for it
}

// result returns the value of an expression that evaluate works out. If the expression reads the message, the value is noted in
// the item, or is taken from the item if the message is gone.
func (s itemScope) result(e *rules.Expression, evaluate func(*rules.Scope) (data.JSON, error)) (data.JSON, error) {
	if s.item == nil || !e.Message {
		return evaluate(s.Scope)
	} else if i := slices.IndexFunc(s.item.Results, func(r Result) bool { return r.Expression == e.Source }); i >= 0 {
		return s.item.Results[i].Value, nil
	} else if s.alone {
		return nil, fmt.Errorf("%w, so this can read only item", errOnlyItems)
	}
	value, err := evaluate(s.Scope)
	if err == nil {
		s.item.Results = append(s.item.Results, Result{e.Source, value})
	}
	return value, err
}

func (s itemScope) holds(p *rules.Predicate) (bool, error) {
	if p == nil {
		return false, nil
	}
	answer, err := s.result(p.Expression, func(scope *rules.Scope) (data.JSON, error) {
		yes, err := p.Holds(scope)
		return strconv.AppendBool(nil, yes), err
	})
	return string(answer) == "true", err
}

// ApplyToItems maps the items that are left of a message. It refuses if the map would no longer find those items.
func (m *Map) ApplyToItems(k Kept, now time.Time) (changes []Change, _ error) {
	if m == nil || m.Each != k.Each {
		return nil, fmt.Errorf("%w, so map.each must be %s again", errOnlyItems, k.Each)
	}
	for _, item := range k.Items {
		scope := itemScope{Scope: &rules.Scope{Input: item.Value, Now: now}, item: &item, alone: true}
		if c, selected := m.change(scope, Change{Data: item.Value, Version: item.Version}); selected {
			changes = append(changes, c)
		}
	}
	return changes, nil
}
