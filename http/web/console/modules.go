package console

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/http/web/ui"
)

const modulesPath = "/modules"

func moduleRoutes(site *ui.Site) {
	site.Get(modulesPath, domain.MayRead, showModules)
	site.Get(modulesPath+"/:name/connect", domain.MayBuild, askToConnect)
	site.Post(modulesPath+"/:name/connect", domain.MayBuild, connectModule)
	site.Post(modulesPath+"/:name/switch", domain.MayBuild, switchModule)
	site.Post(modulesPath+"/:name/disconnect", domain.MayBuild, func(r *ui.Request) error {
		return done(r, r.Call.DisconnectModule(r.Param("name")), "The module is disconnected.")
	})
}

// module is a version from the catalogue, and how the workspace uses any.
type module struct {
	handlers.Module
	Use domain.ModuleSettings // of version zero if it is not connected
}

func modulesOf(call *handlers.Call) (modules []module, _ error) {
	latest, err := ui.All(call.Modules)
	if err != nil {
		return nil, err
	}
	connected, err := ui.All(call.ConnectedModules)
	uses := map[string]domain.ModuleSettings{}
	for _, c := range connected {
		uses[c.Name] = c.ModuleSettings
	}
	for _, m := range latest {
		modules = append(modules, module{m, uses[m.Name]})
	}
	slices.SortFunc(modules, func(a, b module) int { return cmp.Compare(a.Name, b.Name) })
	return modules, err
}

func showModules(r *ui.Request) error {
	modules, err := modulesOf(r.Call)
	if err != nil {
		return err
	}
	return show(r, ui.Page{Title: "Modules"}, moduleList(modules))
}

// chosenModule reads the version that the address names.
func chosenModule(r *ui.Request) (handlers.Module, error) {
	version, err := strconv.Atoi(r.Query("version"))
	if err != nil {
		return handlers.Module{}, refusal.Field("version", "is a number")
	}
	return r.Call.Module(r.Param("name"), version)
}

func (m module) connectPath(version int) string {
	return ui.With(ui.Path(modulesPath, m.Name, "connect"), "version", strconv.Itoa(version))
}

func askToConnect(r *ui.Request) error {
	m, err := chosenModule(r)
	if err != nil {
		return err
	}
	connected, err := r.Call.ConnectedModule(m.Name)
	if err != nil && !errors.Is(err, domain.ErrNotConnected) {
		return err
	}
	return r.Render(connectDialog(module{m, connected.ModuleSettings}))
}

func connectModule(r *ui.Request) error {
	m, err := chosenModule(r)
	if err != nil {
		return err
	}
	choice := domain.ModuleChoice{Version: m.Version, Connections: map[string]string{}}
	for _, name := range m.Connections {
		choice.Connections[name] = r.Form.Get("connections." + name)
	}
	_, err = r.Call.ConnectModule(m.Name, choice)
	return done(r, err, "Version "+strconv.Itoa(m.Version)+" of "+m.Name+" is connected.")
}

// switchModule does not connect one that was disconnected since the page was shown.
func switchModule(r *ui.Request) error {
	r.Call.IfMatch = new(domain.AnyRevision)
	_, err := r.Call.ConnectModule(r.Param("name"), domain.ModuleChoice{Active: new(r.Form.Get("on") == "true")})
	return done(r, err, "")
}
