package connection

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
)

// Map says how a message becomes changes to records. Its members are CEL, and can read body, item, headers, query and message.
type Map struct {
	Each    string `json:"each,omitzero" doc:"CEL that gives a list. Each of its elements is an item. By default the body is the only item."`
	If      string `json:"if,omitzero" doc:"CEL; an item for which it is false is passed over"`
	Type    string `json:"type,omitzero" doc:"CEL that gives the record's type. Put a fixed type in single quotes."`
	ID      string `json:"id,omitzero" doc:"CEL; default item.id"`
	Data    string `json:"data,omitzero" doc:"CEL that gives the whole record; default item"`
	Version string `json:"version,omitzero" doc:"CEL that gives a number, a time or text. An item with a lower version than its record's is stale."`
	Deleted string `json:"deleted,omitzero" doc:"CEL; an item for which it is true deletes its record"`

	each, of, id, data, version *rules.Expression
	selects, deleted            *rules.Predicate
	parts                       [][]string // what the members other than each read of the message
	recordParts                 [][]string // what each, id and data read of it, which may hold the id or the data of any of its records
}

// require refuses a definition that has no map, or whose map gives no type.
func (m *Map) require() error {
	if m == nil {
		return refusal.Field("map", `is required, such as {"type": "'order'", "id": "item.id"}`)
	} else if strings.TrimSpace(m.Type) == "" {
		return refusal.Field("map.type", `is required, such as "'order'" or "item.object"`)
	}
	return nil
}

func (m *Map) compile() (err error) {
	if m == nil {
		return nil
	}
	var uses rules.Uses
	value := func(field, source string) *rules.Expression {
		if source == "" || err != nil {
			return nil
		}
		e, failure := rules.Compile(rules.InMap, source)
		if err = refusal.Within(field, failure); err == nil {
			uses.Add(e.Uses)
		} else if field == "type" && data.CheckName(field, source) == nil && !strings.Contains(source, ".") {
			err = refusal.Field(field, `is CEL, so a fixed type needs single quotes: "'%s'"`, source)
		}
		return e
	}
	condition := func(field, source string) *rules.Predicate {
		p, failure := rules.CompilePredicate(rules.InMap, source)
		if err = cmp.Or(err, refusal.Within(field, failure)); failure == nil {
			uses.Add(p.Reads())
		}
		return p
	}
	m.each, uses.MessageParts = value("each", m.Each), nil
	m.of, m.id = value("type", m.Type), value("id", m.ID)
	m.data, m.version = value("data", m.Data), value("version", m.Version)
	if m.selects, m.deleted = condition("if", m.If), condition("deleted", m.Deleted); err == nil && uses.Lookups {
		return refusal.ErrInvalid.Because("cannot look up records; do that in a trigger")
	}
	m.parts, m.recordParts = uses.MessageParts, nil
	for _, e := range []*rules.Expression{m.each, m.id, m.data} {
		if e != nil {
			m.recordParts = append(m.recordParts, e.MessageParts...)
		}
	}
	return err
}

// Scope returns what a map's expressions see of the message. The item is the body.
func (m Message) Scope(now time.Time) *rules.Scope {
	return &rules.Scope{Record: m.Body, Input: m.Body, Headers: m.Headers, Query: m.Query, Message: m.Origin, Now: now}
}

// Apply maps a message. An item that cannot be mapped gives a change with a Problem. Of several items, even one that the map passes
// over gives a change, so that an erasure of its record finds the message.
func (m *Map) Apply(message Message, now time.Time) (changes []Change) {
	scope := message.Scope(now)
	items, err := m.items(message, scope)
	if err != nil {
		return []Change{{Problem: err}}
	}
	from := &mapped{m, message}
	for _, value := range items {
		if len(items) > 1 {
			changes = append(changes, m.oneOfSeveral(scope, &Item{Value: value, from: from}))
		} else if change, selected := m.Item(scope.WithInput(value), Change{Data: value}); selected {
			changes = append(changes, change)
		}
	}
	return changes
}

func (m *Map) oneOfSeveral(message *rules.Scope, item *Item) Change {
	return m.itemOrPassedOver(message.WithInput(item.Value), Change{Data: item.Value, Version: item.Version, Item: item})
}

// itemOrPassedOver is Item with a change that names its record, as far as possible, even if the map passes over the item.
func (m *Map) itemOrPassedOver(scope *rules.Scope, c Change) Change {
	c, selected := m.Item(scope, c)
	if c.PassedOver = !selected; c.PassedOver {
		_ = m.identify(scope, &c)
	}
	return c
}

func (m *Map) items(message Message, scope *rules.Scope) (items []data.JSON, _ error) {
	if message.Body == nil {
		return nil, errors.New("the message is not JSON")
	} else if m.each == nil {
		return []data.JSON{message.Body}, nil
	}
	value, err := m.each.Value(scope)
	if list := data.Parse(value); err != nil {
		return nil, fmt.Errorf("map.each: %w", err)
	} else if !list.IsArray() {
		return nil, fmt.Errorf("map.each: the result is %s, not a list", data.Describe(list))
	}
	for _, item := range data.Parse(value).ForEach {
		items = append(items, data.Raw(item))
	}
	return items, nil
}

// Item maps the scope's item, and reports whether the map selects it. The members that the map does not set stay as they are
// in the given change, but a missing id is item.id.
func (m *Map) Item(scope *rules.Scope, c Change) (_ Change, selected bool) {
	selected, err := true, error(nil)
	if m.If != "" {
		selected, err = m.selects.Holds(scope)
	}
	if err == nil && !selected {
		return c, false
	}
	// The record is identified even if the condition fails, so that an erasure finds the message.
	if c.Problem = cmp.Or(within("if", err), m.identify(scope, &c)); c.Problem == nil {
		c.Problem = m.fill(scope, &c)
	}
	return c, true
}

func within(field string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("map.%s: %w", field, err)
}

// evaluate passes the value of an expression to read, unless the expression is not set.
func evaluate(field string, e *rules.Expression, scope *rules.Scope, read func(gjson.Result) error) error {
	if e == nil {
		return nil
	}
	value, err := e.Value(scope)
	if err == nil {
		err = read(data.Parse(value))
	}
	return within(field, err)
}

func (m *Map) identify(scope *rules.Scope, c *Change) error {
	readID := func(v gjson.Result) (err error) {
		c.ID, err = data.IDOf(v)
		return err
	}
	idErr := evaluate("id", m.id, scope, readID)
	if m.id == nil && c.ID == "" {
		idErr = within("id", readID(data.Member(data.Parse(scope.Input), "id")))
	}
	return cmp.Or(evaluate("type", m.of, scope, func(v gjson.Result) error {
		if c.Type = v.Str; v.Type != gjson.String {
			return fmt.Errorf("the result is %s, not text", data.Describe(v))
		}
		return data.CheckName("", c.Type)
	}), idErr)
}

func (m *Map) fill(scope *rules.Scope, c *Change) error {
	deleted, err := m.deleted.Holds(scope)
	if deleted || c.Data == nil {
		c.Data = nil
	} else if err = within("deleted", err); err == nil {
		err = evaluate("data", m.data, scope, func(v gjson.Result) error {
			c.Data = data.Raw(v)
			return nil
		})
	}
	if err == nil && c.Data != nil {
		c.Data, err = data.CleanObject(c.Data)
		err = within("data", refusal.OnLine(0, err))
	}
	return cmp.Or(err, evaluate("version", m.version, scope, func(v gjson.Result) (err error) {
		if c.Version, err = record.VersionOf(v); err == nil && c.Version == "" {
			return errors.New("the version is missing, so an older message could overwrite a newer one")
		}
		return err
	}))
}
