// Package editors has the pages that edit a trigger, a workflow or a connection. An editor redraws its form after each
// change and saves the definition. The trigger editor can also test an unsaved trigger. The controls come from package kinds.
package editors

import (
	"errors"

	"github.com/a-h/templ"

	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/ui"
)

// Routes adds the editors' pages and actions to a site.
func Routes(site *ui.Site) {
	triggerEditorRoutes(site)
	trialRoutes(site)
	workflowEditorRoutes(site)
	connectionEditorRoutes(site)
}

// editor is a form that the server draws again as it is changed.
type editor interface {
	prepare(*ui.Request) error
	view() templ.Component
}

func redraw[E editor](r *ui.Request, e E) error {
	form.Rearrange(r.Form, r.Form.Get("change"))
	if err := e.prepare(r); err != nil {
		return err
	}
	return r.Render(e.view())
}

// faultOf separates a refusal, which is shown beside the controls, from any other error.
func faultOf(err error) (*refusal.Error, error) {
	if refused, ok := errors.AsType[*refusal.Error](err); ok && refused.Reason.Kind != refusal.Unavailable {
		return refused, nil
	}
	return nil, err
}

// backTo returns the path of the named item's page, or the path of the list if the item has no name yet.
func backTo(list, name string) string {
	if name == "" {
		return list
	}
	return ui.Path(list, name)
}
