package history

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/yamljson"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
)

func showDeclaration(r *ui.Request) error {
	of := typeIn(r)
	d, err := declarationOf(r)
	if err != nil {
		return err
	}
	var text []byte
	if r.Call.Revision != 0 {
		if text, err = yamljson.ToYAML(data.Encode(d)); err != nil {
			return err
		}
	}
	crumbs := []ui.Link{parts.Link("Records", parts.RecordsPath), parts.Link(of.String(), ui.TypePath(of))}
	return parts.Show(r, ui.Page{Title: "Declaration", Crumbs: crumbs}, declarationForm(of, r.Call.Revision, string(text)))
}

// saveDeclaration asks first if someone else has changed the declaration, or if the new retention erases data sooner.
func saveDeclaration(r *ui.Request) (err error) {
	var next record.TypeDefinition
	of, forget := typeIn(r), strings.TrimSpace(r.Form.Get("declaration")) == ""
	if !forget {
		if next, err = yamljson.Decode[record.TypeDefinition](r.Form.Get("declaration")); err != nil {
			return refusal.Within("declaration", err)
		}
	}
	w, workspaceErr := config.GetWorkspace(r.Call)
	current, err := declarationOf(r)
	if err := cmp.Or(workspaceErr, err, refusal.Within("declaration", next.Check(of))); err != nil {
		return err
	}
	revision := strconv.FormatInt(r.Call.Revision, 10)
	changed, erases := r.Form.Get("revision") != revision, record.ErasesSooner(cmp.Or(current.Retention, w.Retention), cmp.Or(next.Retention, w.Retention))
	if (changed || erases) && r.Query("accepted") != revision {
		return r.ShowDialog(declarationQuestion(changed, erases, data.Encode(current), data.Encode(next), r.Here("accepted", revision)))
	}
	if r.Call.Revision != 0 {
		r.Call.IfMatch = new(r.Call.Revision)
	}
	message := "The type has no declaration."
	if !forget {
		message = "The declaration is saved."
		_, err = config.SaveRecordType(r.Call, of, next)
	} else if r.Call.IfMatch != nil {
		err = config.DeleteRecordType(r.Call, of)
	}
	if err != nil {
		return err
	}
	return r.Done(message, ui.TypePath(of))
}
