package operate

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/module"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/yamljson"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
)

const publishPath = modulesPath + "/~publish"

// showPublishing shows the form for a new module, or for the next version of the module that the URL names.
func showPublishing(r *ui.Request) error {
	name, title := r.Query("name"), "Publish a module"
	var text []byte
	if name != "" {
		latest, err := config.GetModule(r.Call, name, 0)
		if err != nil {
			return err
		} else if text, err = yamljson.ToYAML(data.Encode(latest.Definition)); err != nil {
			return err
		}
		title = "New version of " + name
	}
	return parts.Show(r, ui.Page{Title: title, Crumbs: []ui.Link{parts.Link("Modules", modulesPath)}}, publishForm(name, string(text)))
}

// publishModule first shows how the definition differs from the latest version, because a version can never be removed.
func publishModule(r *ui.Request) error {
	name := cmp.Or(r.Query("name"), r.Form.Get("name"))
	d, err := yamljson.Decode[module.Definition](r.Form.Get("definition"))
	if err != nil {
		return refusal.Within("definition", err)
	} else if err := d.Check(name); err != nil {
		return err
	}
	latest, err := config.GetModule(r.Call, name, 0)
	if err != nil && !errors.Is(err, module.ErrUnknown) {
		return err
	} else if err == nil && data.Equal(data.Encode(latest.Definition), data.Encode(d)) {
		return refusal.Field("definition", "is the same as version %d, so there is nothing to publish", latest.Version)
	}
	if next := strconv.Itoa(latest.Version + 1); r.Query("version") != next {
		return r.ShowDialog(publishDialog(name, next, config.ModuleDifferences(latest.Definition, d), r.Here("version", next)))
	}
	published, err := config.PublishModule(r.Call, name, d)
	if err != nil {
		return err
	}
	return r.Done("Version "+strconv.Itoa(published.Version)+" of "+name+" is published.", modulesPath)
}
