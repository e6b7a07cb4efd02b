// Package rename lets a trigger change its name. The log, and every key that is derived from it, go on using the trigger's first name,
// which is called its key here. So a rename cannot lose or repeat anything. Only what users write and read is translated.
package rename

import (
	"cmp"
	"maps"

	"github.com/onset-engine/onset/domain/event"
)

// Renamed gives a trigger a new name.
type Renamed struct {
	Trigger  string `json:"trigger"` // the key
	Workflow string `json:"workflow"`
	Name     string `json:"name"`
}

func (*Renamed) Type() string { return "trigger.renamed" }

func (f *Renamed) Subject() event.Subject { return event.TriggerSubject(f.Trigger) }

// About names the trigger that the event concerns, and its workflow.
func (f *Renamed) About() (workflow, trigger string) { return f.Workflow, f.Trigger }

// Names translates between the keys and the names of a workspace's triggers. It is immutable, and its zero value knows no rename.
type Names struct {
	current map[string]string // by key
	keys    map[string]string // by each name that a trigger has been given
}

// IsEmpty reports whether every trigger has its first name.
func (n Names) IsEmpty() bool { return len(n.keys) == 0 }

// Name returns a trigger's present name.
func (n Names) Name(key string) string { return cmp.Or(n.current[key], key) }

// Key returns the key of the trigger that has a name, or once had it.
func (n Names) Key(name string) string { return cmp.Or(n.keys[name], name) }

// With returns the names after a rename.
func (n Names) With(f *Renamed) Names {
	next := Names{map[string]string{}, map[string]string{}}
	maps.Copy(next.current, n.current)
	maps.Copy(next.keys, n.keys)
	next.current[f.Trigger], next.keys[f.Name] = f.Name, f.Trigger
	return next
}

// Without returns the names after a trigger is deleted, which frees all of its names.
func (n Names) Without(key string) Names {
	if n.current[key] == "" {
		return n
	}
	next := Names{maps.Clone(n.current), maps.Clone(n.keys)}
	delete(next.current, key)
	maps.DeleteFunc(next.keys, func(_, of string) bool { return of == key })
	return next
}
