package domain

import (
	"maps"
	"regexp"
	"slices"

	"github.com/onset-engine/onset/domain/data"
)

// typeInCall finds the connection in an expression's lookup('crm/client', …) and its kin.
var typeInCall = regexp.MustCompile(`(\b(?:lookup|ref|referrers)\s*\(\s*['"]+)([\w.-]+)/`)

// Connections lists those that the module's triggers, steps and expressions name.
func (v *ModuleVersion) Connections() []string {
	named := map[string]bool{}
	v.copy(func(connection string) string {
		named[connection] = true
		return connection
	})
	return slices.Sorted(maps.Keys(named))
}

// CopyFor gives the definitions as a workspace holds them: under the module's
// name, on the workspace's connections, and disabled while the module is off.
func (v *ModuleVersion) CopyFor(m ModuleSettings) ModuleDefinition {
	d := v.copy(func(connection string) string { return m.Connections[connection] })
	for name, t := range d.Triggers {
		t.Enabled = new(m.Active && (t.Enabled == nil || *t.Enabled))
		d.Triggers[name] = t
	}
	return d
}

func (v *ModuleVersion) copy(connection func(string) string) ModuleDefinition {
	d := stored[ModuleDefinition](data.MapTexts(v.source, func(text string) string {
		return typeInCall.ReplaceAllStringFunc(text, func(call string) string {
			parts := typeInCall.FindStringSubmatch(call)
			return parts[1] + connection(parts[2]) + "/"
		})
	}))
	own := func(name string) string { return v.Name + moduleSeparator + name }
	copied := ModuleDefinition{d.Title, map[string]WorkflowDefinition{}, map[string]TriggerDefinition{}}
	for name, w := range d.Workflows {
		for i, step := range w.Steps {
			w.Steps[i].Settings = renamed(renamed(step.Settings, "connection", connection), "workflow", own)
		}
		copied.Workflows[own(name)] = w
	}
	for name, t := range d.Triggers {
		t.Workflow, t.Settings = own(t.Workflow), renamed(t.Settings, "connection", connection)
		copied.Triggers[own(name)] = t
	}
	return copied
}

// renamed changes one setting that holds a name, if it is there.
func renamed(settings data.JSON, field string, rename func(string) string) data.JSON {
	name := data.Parse(settings).Get(field)
	if !name.Exists() {
		return settings
	}
	return data.Merge(settings, data.Encode(map[string]string{field: rename(name.Str)}))
}
