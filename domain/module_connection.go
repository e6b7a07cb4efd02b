package domain

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// Refusals of connected modules.
var (
	ErrNotConnected    = refusal.New(refusal.NotFound, "module_not_connected")
	ErrBelongsToModule = refusal.New(refusal.Conflict, "belongs_to_module")
	ErrNameTaken       = refusal.New(refusal.Conflict, "name_taken")
)

// ModuleSettings say how a workspace uses a module.
type ModuleSettings struct {
	Version     int               `json:"version"`
	Active      bool              `json:"active"`
	Connections map[string]string `json:"connections" doc:"The workspace's connection for each of the module's"`
}

// SameCopy reports whether both give the same definitions, apart from the switch.
func (m ModuleSettings) SameCopy(other ModuleSettings) bool {
	return m.Version == other.Version && maps.Equal(m.Connections, other.Connections)
}

// ModuleChoice connects a module or changes its connection. What it omits stays as it is.
type ModuleChoice struct {
	Version     int               `json:"version,omitzero" doc:"At first, the latest"`
	Active      *bool             `json:"active,omitzero" doc:"At first, true"`
	Connections map[string]string `json:"connections,omitempty" doc:"The workspace's connection for each of the module's"`
}

// ConnectedModule is a module that a workspace holds a copy of. Every name that
// begins with the module's and a dot is then the module's.
type ConnectedModule struct {
	Name string `json:"name"`
	ModuleSettings
	UpdatedAt time.Time `json:"updated_at"`
}

// ConnectedModule finds one or refuses.
func (c *Catalog) ConnectedModule(name string) (ConnectedModule, error) {
	m, connected := c.Connected[name]
	if !connected {
		return m, ErrNotConnected.Because("no module %.140q is connected; connect it with PUT /v1/connected-modules/{name}", name)
	}
	return m, nil
}

// ModuleOf names the module that a workflow or trigger belongs to, if any.
func (c *Catalog) ModuleOf(name string) string {
	if module, _, parted := strings.Cut(name, moduleSeparator); parted {
		return c.Connected[module].Name
	}
	return ""
}

// Editable refuses a change to a module's workflow or trigger.
func (c *Catalog) Editable(name string) error {
	if module := c.ModuleOf(name); module != "" {
		return ErrBelongsToModule.Because("%q belongs to the module %q; connect another version, switch the module off, or pause the workflow", name, module)
	}
	return nil
}

// Active refuses a workflow or trigger whose module is switched off.
func (c *Catalog) Active(name string) error {
	if module := c.ModuleOf(name); module != "" && !c.Connected[module].Active {
		return ModuleIsOff.Refusal()
	}
	return nil
}

// ChooseModule settles a choice against the version that it leads to.
func (c *Catalog) ChooseModule(v *ModuleVersion, choice ModuleChoice) (ModuleSettings, error) {
	old, connected := c.Connected[v.Name]
	m := ModuleSettings{v.Number, *cmp.Or(choice.Active, new(old.Active || !connected)), map[string]string{}}
	needed := v.Connections()
	for _, name := range needed {
		m.Connections[name] = cmp.Or(choice.Connections[name], old.Connections[name])
	}
	return m, cmp.Or(
		InOrder("connections", choice.Connections, func(name, _ string) error {
			if slices.Contains(needed, name) {
				return nil
			}
			return refusal.ErrInvalid.Because("the module has no such connection; it has %q", needed)
		}),
		InOrder("connections", m.Connections, func(name, mapped string) error {
			if mapped == "" {
				return refusal.ErrInvalid.Because("is required: name the workspace's connection that stands for the module's %q", name)
			}
			return data.CheckName("", mapped)
		}),
		c.checkNamesFree(v.Name),
	)
}

// checkNamesFree keeps a module from taking over what the workspace made itself.
func (c *Catalog) checkNamesFree(module string) error {
	if _, connected := c.Connected[module]; connected {
		return nil
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(c.Workflows)), slices.Sorted(maps.Keys(c.Triggers)), slices.Sorted(maps.Keys(c.TriggerDrafts))) {
		if strings.HasPrefix(name, module+moduleSeparator) {
			return ErrNameTaken.Because("the module needs the names that begin with %q, and the workspace has its own %q", module+moduleSeparator, name)
		}
	}
	return nil
}

// ConnectModule notes the settings, unless they are in force.
func (c *Catalog) ConnectModule(name string, m ModuleSettings) []Draft {
	old := c.Connected[name]
	return draftIf(!old.SameCopy(m) || old.Active != m.Active, &ModuleConnected{moduleFact{name}, m})
}

// Disconnect frees the module's names.
func (m ConnectedModule) Disconnect() []Draft {
	return draftIf(true, &ModuleDisconnected{moduleFact{m.Name}})
}

type moduleFact struct {
	Module string `json:"module"`
}

func (f moduleFact) Subject() Subject { return Subject{SubjectConnectedModule, f.Module} }

// ModuleConnected connects a module or changes its settings. The copies are
// ordinary events of workflows and triggers, which follow in the same commit.
type ModuleConnected struct {
	moduleFact
	ModuleSettings
}

func (*ModuleConnected) Type() string { return "module.connected" }

func (f *ModuleConnected) configure(c *Catalog, e Event) {
	c.Connected[f.Module] = ConnectedModule{f.Module, f.ModuleSettings, e.At}
}

// ModuleDisconnected follows the deletion of the module's copies.
type ModuleDisconnected struct{ moduleFact }

func (*ModuleDisconnected) Type() string                    { return "module.disconnected" }
func (*ModuleDisconnected) removes()                        {}
func (f *ModuleDisconnected) configure(c *Catalog, _ Event) { delete(c.Connected, f.Module) }
