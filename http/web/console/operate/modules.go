package operate

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/module"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
)

const modulesPath = "/modules"

func moduleRoutes(site *ui.Site) {
	site.Get(modulesPath, access.MayRead, showModules)
	site.Get(publishPath, access.MayOwn, showPublishing)
	site.Post(publishPath, access.MayOwn, publishModule)
	site.Get(modulesPath+"/:name/connect", access.MayBuild, askToConnect)
	site.Post(modulesPath+"/:name/connect", access.MayBuild, connectModule)
	site.Post(modulesPath+"/:name/switch", access.MayBuild, switchModule)
	site.Get(modulesPath+"/:name/disconnect", access.MayBuild, askToDisconnect)
	site.Post(modulesPath+"/:name/disconnect", access.MayBuild, func(r *ui.Request) error {
		return parts.Done(r, config.DisconnectModule(r.Call, r.Param("name")), "The module is disconnected.")
	})
}

// moduleView is one version of a module, with the workspace's settings for that module.
type moduleView struct {
	config.Module
	Use module.Settings // has version zero if the module is not connected
}

func modulesOf(call *call.Call) (modules []moduleView, _ error) {
	latest, err := ui.All(call, config.ListModules)
	if err != nil {
		return nil, err
	}
	connected, err := ui.All(call, config.ListConnectedModules)
	uses := map[string]module.Settings{}
	for _, c := range connected {
		uses[c.Name] = c.Settings
	}
	for _, m := range latest {
		modules = append(modules, moduleView{m, uses[m.Name]})
	}
	slices.SortFunc(modules, func(a, b moduleView) int { return cmp.Compare(a.Name, b.Name) })
	return modules, err
}

func showModules(r *ui.Request) error {
	modules, err := modulesOf(r.Call)
	if err != nil {
		return err
	}
	return parts.Show(r, ui.Page{Title: "Modules", Actions: moduleActions()}, moduleList(modules))
}

// chosenModule reads the version of the module that the URL names.
func chosenModule(r *ui.Request) (config.Module, error) {
	version, err := strconv.Atoi(r.Query("version"))
	if err != nil {
		return config.Module{}, refusal.Field("version", "is a number")
	}
	return config.GetModule(r.Call, r.Param("name"), version)
}

func (m moduleView) connectPath(version int) string {
	return ui.With(ui.Path(modulesPath, m.Name, "connect"), "version", strconv.Itoa(version))
}

func askToConnect(r *ui.Request) error {
	m, err := chosenModule(r)
	if err != nil {
		return err
	}
	connected, err := config.GetConnectedModule(r.Call, m.Name)
	if err != nil && !errors.Is(err, module.ErrNotConnected) {
		return err
	}
	revision := r.Call.Revision
	var changes []config.AppliedChange
	if connected.Version != 0 && connected.Version != m.Version {
		if changes, err = config.ModuleChanges(r.Call, connected, m.Version); err != nil {
			return err
		}
	}
	return r.Render(connectDialog(moduleView{m, connected.Settings}, revision, changes))
}

func askToDisconnect(r *ui.Request) error {
	connected, err := config.GetConnectedModule(r.Call, r.Param("name"))
	if err != nil {
		return err
	}
	revision := r.Call.Revision
	changes, err := config.ModuleChanges(r.Call, connected, 0)
	if err != nil {
		return err
	}
	return r.Render(disconnectDialog(connected.Name, revision, changes))
}

func connectModule(r *ui.Request) error {
	m, err := chosenModule(r)
	if err != nil {
		return err
	}
	choice := module.Choice{Version: m.Version, Connections: map[string]string{}}
	for _, name := range m.Connections {
		choice.Connections[name] = r.Form.Get("connections." + name)
	}
	_, err = config.ConnectModule(r.Call, m.Name, choice)
	return parts.Done(r, err, "Version "+strconv.Itoa(m.Version)+" of "+m.Name+" is connected.")
}

// switchModule switches a module on or off. It does not reconnect a module that was disconnected after the page
// was shown.
func switchModule(r *ui.Request) error {
	r.Call.IfMatch = new(catalog.AnyRevision)
	_, err := config.ConnectModule(r.Call, r.Param("name"), module.Choice{Active: new(r.Form.Get("on") == "true")})
	return parts.Done(r, err, "")
}
