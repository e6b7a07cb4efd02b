package editors

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/connections"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/builder/kinds"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

func connectionEditorRoutes(site *ui.Site) {
	site.Get(page.ConnectionEditorPath, access.MayBuild, editingConnection(showConnectionEditor))
	site.Post(page.ConnectionEditorPath+"/redraw", access.MayBuild, editingConnection(redraw))
	site.Post(page.ConnectionEditorPath+"/check", access.MayBuild, editingConnection(checkConnection))
	site.Post(page.ConnectionEditorPath+"/save", access.MayBuild, editingConnection(saveConnection))
}

// connectionEditor is one request's view of a connection that is being edited.
type connectionEditor struct {
	name        string // empty for a new connection
	secret      string // that the step before has saved for a new connection, if any
	kind        kinds.Connection
	revision    event.Position
	start       connection.Definition
	suggestions kinds.Suggestions

	// prepare sets these fields, which are needed only to draw the form.
	form   form.Form
	edited *connection.Compiled // nil while the form has a fault
}

func editingConnection(handler func(*ui.Request, *connectionEditor) error) ui.Handler {
	return func(r *ui.Request) error {
		e, found := &connectionEditor{name: r.Query("connection"), secret: r.Query("secret")}, false
		if err := e.open(r); err != nil {
			return err
		} else if e.kind, found = kinds.FindConnection(e.start.Kind); !found {
			return refusal.Field("kind", "is not a kind of connection")
		}
		return handler(r, e)
	}
}

// open finds the definition that the editor started from.
func (e *connectionEditor) open(r *ui.Request) error {
	if e.name == "" {
		if e.start.Kind = connection.Kind(r.Query("kind")); e.start.Kind == connection.Postgres {
			e.start.Tables = []connection.Table{{}}
		}
		if e.secret != "" {
			e.start.URL = kinds.SecretTemplate(e.secret)
		}
		return nil
	}
	at, err := openedAt(r)
	if err == nil {
		e.start, err = connections.GetDefinition(r.Call, e.name, at)
	}
	e.revision = r.Call.Revision
	return err
}

func (e *connectionEditor) parts() form.Part {
	return form.Parts{
		form.Only(e.name == "", form.Card("Connection", "Its records are named connection/type/id.", form.Boxed("narrow", form.Name("shop")))),
		e.kind.Parts(e.suggestions),
	}
}

func (e *connectionEditor) action(verb string) string {
	path := page.ConnectionEditorPath + "/" + verb
	if e.name != "" {
		return ui.With(path, "connection", e.name)
	}
	return ui.With(path, "kind", string(e.kind.Kind), "secret", e.secret)
}

func (e *connectionEditor) nameIn(r *ui.Request) string { return cmp.Or(e.name, r.Form.Get("name")) }

func (e *connectionEditor) definition(r *ui.Request) (d connection.Definition, _ error) {
	edited, err := form.Edit(e.parts(), data.Encode(e.start), r.Form)
	if err != nil {
		return d, err
	}
	return d, refusal.OnLine(0, data.Decode(edited, &d))
}

// prepare reads what is needed to draw the form.
func (e *connectionEditor) prepare(r *ui.Request) (err error) {
	if e.suggestions, err = kinds.LoadSuggestions(r.Call); err != nil {
		return err
	}
	d, err := e.definition(r)
	if err == nil {
		e.edited, err = connection.Compile(cmp.Or(e.nameIn(r), "untitled"), d)
	}
	if e.form.Values = r.Form; err != nil {
		e.edited = nil
	}
	e.form.Fault, err = faultOf(err)
	return err
}

// consequences says what saving an edit does to the source and to the records.
func consequences(before, after connection.Definition) (sentences []string) {
	if before.Kind != connection.Postgres {
		if !data.Equal(data.Encode(before.Map), data.Encode(after.Map)) {
			sentences = append(sentences, "Each item is mapped in the new way when it is next read.")
		}
		return sentences
	}
	if before.URL != after.URL {
		sentences = append(sentences, "If the URL names another database, Onset reads that one whole, and drops its replication slot in the first.")
	}
	for _, t := range after.Tables {
		i := slices.IndexFunc(before.Tables, sameTable(t))
		if i < 0 {
			sentences = append(sentences, fmt.Sprintf("The rows of %s are loaded as records of the type %s.", t, t.RecordType()))
		} else if added := slices.DeleteFunc(slices.Clone(t.Exclude), func(column string) bool { return slices.Contains(before.Tables[i].Exclude, column) }); len(added) > 0 {
			sentences = append(sentences, fmt.Sprintf("The records of %s are rewritten without %s. Their history keeps what has been stored.", t, strings.Join(added, ", ")))
		}
	}
	for _, t := range before.Tables {
		if !slices.ContainsFunc(after.Tables, sameTable(t)) {
			sentences = append(sentences, fmt.Sprintf("The records of the type %s stay, but no longer follow %s.", t.RecordType(), t))
		}
	}
	return sentences
}

func sameTable(t connection.Table) func(connection.Table) bool {
	return func(other connection.Table) bool {
		return other.String() == t.String() && other.RecordType() == t.RecordType()
	}
}

func showConnectionEditor(r *ui.Request, e *connectionEditor) error {
	if r.Form = form.Filled(e.parts(), data.Encode(e.start)).Values; e.name == "" {
		r.Form.Set("name", r.Query("name"))
	}
	if err := e.prepare(r); err != nil {
		return err
	}
	header := ui.Page{Title: "New connection: " + e.kind.Title, Crumbs: []ui.Link{page.Link("Connections", ui.ConnectionsPath)}}
	if e.name != "" {
		header.Title, header.Crumbs = "Edit the connection", append(header.Crumbs, page.Link(e.name, ui.ConnectionPath(e.name)))
	}
	return page.Show(r, header, e.page())
}

func checkConnection(r *ui.Request, e *connectionEditor) error {
	d, err := e.definition(r)
	if err != nil {
		return err
	}
	checked, err := r.Site.Service.Connections.Check(r.Call, e.nameIn(r), d)
	if err != nil {
		return err
	}
	return r.ShowDialog(page.CheckDialog(checked))
}

func saveConnection(r *ui.Request, e *connectionEditor) error {
	name := e.nameIn(r)
	store := func(d connection.Definition) error {
		saved, err := connections.Save(r.Call, name, d)
		if err == nil && saved.Token != "" {
			r.MarkSaved()
			return r.ShowDialog(page.WebhookTokenDialog(saved))
		}
		return page.DoneAt(r, err, "The connection is saved.", ui.ConnectionPath(name))
	}
	d, err := e.definition(r)
	if err := cmp.Or(err, data.CheckName("name", name)); err != nil {
		return err
	}
	stored, err := connections.GetDefinition(r.Call, name, call.Moment{})
	if e.name == "" {
		if err := page.RequireUnused(err, connection.ErrUnknown); err != nil {
			return err
		}
		return store(d)
	}
	change := edit{opened: data.Encode(e.start), edited: data.Encode(d), revision: r.Call.Revision}
	if err == nil {
		change.stored = data.Encode(stored)
	} else if !errors.Is(err, connection.ErrUnknown) {
		return err
	}
	return save(r, change, store)
}
