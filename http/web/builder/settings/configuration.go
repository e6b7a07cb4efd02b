package settings

import (
	"errors"
	"strings"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/yamljson"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

func configurationRoutes(site *ui.Site) {
	site.Get(configurationPath, access.MayBuild, showConfiguration)
	site.Post(configurationPath, access.MayBuild, applyConfiguration)
}

func showConfiguration(r *ui.Request) error {
	current, err := config.GetConfiguration(r.Call)
	if err != nil {
		return err
	}
	text, err := yamljson.ToYAML(data.Encode(current))
	if err != nil {
		return err
	}
	return show(r, "Configuration", configurationForm(strings.TrimPrefix(string(text), "{}\n")))
}

// applyConfiguration shows what the text would change. It applies the text only with the digest of those changes.
func applyConfiguration(r *ui.Request) error {
	definitions, err := yamljson.Decode[config.Configuration](r.Form.Get("configuration"))
	if err != nil {
		return refusal.Within("configuration", err)
	}
	a := config.Application{Configuration: definitions, Prune: r.Form.Has("prune"), Expected: r.Query("digest")}
	if a.Expected != "" {
		applied, err := config.Apply(r.Call, a)
		if !errors.Is(err, catalog.ErrRevision) {
			return page.Done(r, err, "Applied "+ui.Count(len(applied.Changes), "change")+".")
		}
	}
	outdated := a.Expected != ""
	a.DryRun, a.Expected = true, ""
	planned, err := config.Apply(r.Call, a)
	if err != nil {
		return err
	}
	return r.ShowDialog(applyDialog(planned, outdated))
}
