package trigger

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// ErrVanishedField refuses to publish a workflow whose steps read a field that no trigger provides any
// more.
var ErrVanishedField = refusal.New(refusal.Invalid, "vanished_field")

// Draft is an edit of a trigger that takes effect when the workflow is next published. It may be
// incomplete until then.
type Draft struct {
	Workflow  string
	UpdatedAt time.Time
	Source    data.JSON
}

// Definition reads the draft as it was written.
func (d *Draft) Definition() Definition { return data.Stored[Definition](d.Source) }

// WithoutLeftovers cleans up after an edit that changes the trigger's kind. It drops each setting that
// is unchanged from the old definition, and that the new kind does not have.
func (d Definition) WithoutLeftovers(old Definition) Definition {
	if old.Kind == d.Kind || d.Settings == nil {
		return d
	}
	before, after := data.Parse(old.Settings), data.Parse(d.Settings)
	d.Settings = data.Without(d.Settings, func(name string) bool {
		_, err := Kinds.Decode(d.Kind, data.Without(d.Settings, func(other string) bool { return other != name }))
		return errors.Is(err, data.ErrUnknownField) && data.Same(data.Member(before, name), data.Member(after, name))
	})
	return d
}

// Patch applies a merge patch. If the patch changes the kind, or what the trigger watches, Patch first
// drops the settings that were specific to the old kind or source. Reset lists the dropped settings.
func (d Definition) Patch(patch data.JSON) (patched Definition, reset []string, _ error) {
	base, changes := data.Encode(d), data.Parse(patch)
	differs := func(name string) bool {
		return changes.Get(name).Exists() && !data.Same(changes.Get(name), data.Parse(base).Get(name))
	}
	kept := []string{"workflow", "kind", "title", "note", "enabled", "per_member"}
	if !differs("kind") {
		kept = append(kept, "connection", "type", "on", "recheck", "requeue_limit", "field", "offset", "time", "repeat")
	}
	if !differs("kind") && !differs("provider") {
		kept = append(kept, "provider", "account", "interval")
	}
	kept = append(kept, carriedOver(cmp.Or(changes.Get("kind").Str, d.Kind), changes)...)
	if slices.ContainsFunc([]string{"kind", "connection", "type", "provider", "event"}, differs) {
		base = data.Without(base, func(name string) bool {
			lost := !slices.Contains(kept, name)
			if lost && !changes.Get(name).Exists() {
				reset = append(reset, name)
			}
			return lost
		})
	}
	return patched, reset, refusal.OnLine(0, data.Decode(data.Merge(base, patch), &patched))
}

// carriedOver lists the settings that do not depend on a source, and that the new kind has. They
// survive a change of kind or event. Questions are kept only with their fields, and a model only with
// its responsibility.
func carriedOver(kind string, changes gjson.Result) []string {
	names := []string{"fields", "responsibility"}
	if !changes.Get("fields").Exists() {
		names = append(names, "questions")
	}
	if given := changes.Get("responsibility"); !given.Exists() || given.Str != "" {
		names = append(names, "model")
	}
	return slices.DeleteFunc(names, func(name string) bool {
		_, err := Kinds.Decode(kind, data.JSON(`{"`+name+`":null}`))
		return err != nil
	})
}

// Drafted saves or discards a trigger's draft. The payload is the draft, or nil if it was discarded.
type Drafted struct{ Ref }

func (*Drafted) Type() string { return "trigger.drafted" }
