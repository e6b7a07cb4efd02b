package connection

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
)

// Item is one of several items of a message. An erasure removes the whole message, because any part of it may be about the erased
// record. The other records' items then stand in for it, with the Parts that the map reads.
type Item struct {
	Value data.JSON `json:"value"`
	// Version is the version that the message's format gives, if the map gives none.
	Version record.SourceVersion `json:"version,omitzero"`
	Records []event.Key          `json:"records,omitzero"` // the record that each map so far has named
	Error   string               `json:"error,omitzero"`   // why the item failed when it was last tried
	Done    bool                 `json:"done,omitzero"`    // it was stored or passed over when the message came

	from *mapped // set while the item is being mapped
}

// mapped is a message as a map saw it.
type mapped struct {
	by *Map
	Message
}

// Part is a part of a message that lies outside its items, such as body.created.
type Part struct {
	Path  []string  `json:"path"`
	Value data.JSON `json:"value,omitzero"` // nil if the message lacks the part
}

func isWithin(path, outer []string) bool {
	return len(outer) <= len(path) && slices.Equal(path[:len(outer)], outer)
}

// parts adds what the map reads of the message to the parts that earlier maps have read. It leaves out whatever may hold the id or the
// data of a record.
func (m *mapped) parts(earlier []Part) []Part {
	parts := slices.Clone(earlier)
	variables := map[string]data.JSON{"body": m.Body, "headers": m.Headers, "query": m.Query, "message": m.Origin}
	for _, path := range m.by.parts {
		if !hasPart(parts, path) {
			value := data.Parse(variables[path[0]])
			for _, name := range path[1:] {
				value = data.Member(value, name)
			}
			parts = append(parts, Part{path, data.Raw(value)})
		}
	}
	return slices.DeleteFunc(parts, func(part Part) bool {
		return slices.ContainsFunc(m.by.recordParts, func(path []string) bool { return isWithin(part.Path, path) || isWithin(path, part.Path) })
	})
}

func hasPart(parts []Part, path []string) bool {
	return slices.ContainsFunc(parts, func(part Part) bool { return isWithin(path, part.Path) })
}

// assemble returns the value at a path of a message of which only some parts are left, or nil if there is nothing at that path.
func assemble(parts []Part, path ...string) data.JSON {
	members := map[string]data.JSON{}
	for _, part := range parts {
		if slices.Equal(part.Path, path) {
			return part.Value
		} else if isWithin(part.Path, path) && part.Value != nil {
			members[part.Path[len(path)]] = assemble(parts, part.Path[:len(path)+1]...)
		}
	}
	if len(members) == 0 {
		return nil
	}
	return data.Encode(members)
}

const onlyItems = "the message was erased with one of its records, and only the other items are left"

// ApplyToItems maps the items that are left of a message. If the map needs more than is left, the only change has that as its Problem.
func (m *Map) ApplyToItems(k Kept, now time.Time) (changes []Change) {
	if m == nil || m.Each != k.Each {
		return []Change{{Problem: fmt.Errorf("%s, so map.each must be %s again", onlyItems, k.Each)}}
	}
	for _, path := range m.parts {
		if !hasPart(k.Parts, path) {
			return []Change{{Problem: fmt.Errorf("%s, so the map cannot read %s", onlyItems, strings.Join(path, "."))}}
		}
	}
	scope := k.Left().Scope(now)
	for _, item := range k.Items {
		changes = append(changes, m.oneOfSeveral(scope, &item))
	}
	return changes
}
