package ingest

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/records"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
)

func writeRoutes(site *ui.Site) {
	site.Get(parts.WritePath, access.MayBuild, showWriting)
	site.Post(parts.WritePath, access.MayBuild, writeRecord)
	site.Get(parts.RecordsPath+"/delete", access.MayBuild, askToDelete)
	site.Post(parts.RecordsPath+"/delete", access.MayBuild, func(r *ui.Request) error {
		options, err := postedOptions(r)
		if err != nil {
			return err
		}
		written, err := records.WriteSeen(r.Call, parts.ReferenceIn(r), record.Delete, nil, options, r.Form.Get("digest"))
		return parts.Done(r, err, results[written.Change])
	})
	site.Post(parts.RecordsPath+"/erase", access.MayBuild, countErasure)
	site.Post(parts.RecordsPath+"/readmit", access.MayBuild, func(r *ui.Request) error {
		return parts.Done(r, records.Readmit(r.Call, parts.ReferenceIn(r)), "The id can be written again.")
	})
}

var results = map[record.Change]string{
	record.Created:   "The record is created.",
	record.Updated:   "The record is updated.",
	record.Deleted:   "The record is deleted.",
	record.Unchanged: "No field that counts has changed, so there is no new activity.",
}

// dropped says why a write stored nothing. The form then stays, with what the user has typed.
var dropped = map[record.Change]string{
	record.Stale:      "nothing was stored, because the stored record has a higher version",
	record.Suppressed: "nothing was stored, because this id has been erased; readmit it on the record's page first",
}

// writePage is the form for a new record, or for the existing record that the URL names.
type writePage struct {
	Existing     data.Reference // zero for a new record
	Of, ID, Data string
	Digest       string
	Types        []string
}

func (p writePage) path() string { return parts.RecordAction("write", p.Existing) }

func showWriting(r *ui.Request) (err error) {
	if r.Query("connection") == "" {
		p := writePage{Of: r.Query("of"), ID: r.Query("id"), Data: r.Query("data")}
		if p.Types, err = knownTypes(r); err != nil {
			return err
		}
		return parts.Show(r, ui.Page{Title: "Write a record", Crumbs: crumbs}, p.view())
	}
	ref := parts.ReferenceIn(r)
	current, err := records.Get(r.Call, ref, call.Moment{})
	if err != nil {
		return err
	}
	p := writePage{Existing: ref, Data: ui.Indent(current.Data), Digest: records.Digest(current.Data)}
	above := append(slices.Clone(crumbs), parts.Link(ref.RecordType.String(), ui.TypePath(ref.RecordType)))
	return parts.Show(r, ui.Page{Title: "Edit " + ui.Clip(ref.ID, 80), Crumbs: above}, p.view())
}

func postedReference(r *ui.Request) (data.Reference, error) {
	if r.Query("connection") != "" {
		return parts.ReferenceIn(r), nil
	}
	of, err := postedType(r)
	return data.Reference{RecordType: of, ID: r.Form.Get("id")}, err
}

// writeRecord replaces a record. If the record is not as the user has seen it, it shows the difference and asks first.
func writeRecord(r *ui.Request) error {
	ref, err := postedReference(r)
	fields, fieldsErr := data.CleanObject([]byte(r.Form.Get("data")))
	options, optionsErr := postedOptions(r)
	if err := cmp.Or(err, refusal.Within("data", fieldsErr), optionsErr); err != nil {
		return err
	}
	seen := r.Form.Get("digest")
	if accepted := r.Query("accepted"); accepted != "" {
		seen = strings.TrimPrefix(accepted, acceptedPrefix)
	}
	written, err := records.WriteSeen(r.Call, ref, record.Replace, fields, options, seen)
	switch {
	case errors.Is(err, catalog.ErrRevision):
		return askToReplace(r, ref, fields)
	case err != nil:
		return err
	case dropped[written.Change] != "":
		return refusal.ErrInvalid.Because("%s", dropped[written.Change])
	}
	return r.Done(results[written.Change], ui.TimelinePath(ref))
}

// acceptedPrefix keeps the empty digest of a deleted record in the URL.
const acceptedPrefix = "~"

func askToReplace(r *ui.Request, ref data.Reference, fields data.JSON) error {
	current, err := records.Get(r.Call, ref, call.Moment{})
	if err != nil && !errors.Is(err, record.ErrUnknown) {
		return err
	}
	return r.ShowDialog(replaceDialog(r.Form.Get("digest") == "", current.Data, fields, r.Here("accepted", acceptedPrefix+records.Digest(current.Data))))
}

func askToDelete(r *ui.Request) error {
	ref := parts.ReferenceIn(r)
	current, err := records.Get(r.Call, ref, call.Moment{})
	watchers, watchersErr := config.EnabledWatchers(r.Call, ref.RecordType)
	if err := cmp.Or(err, watchersErr); err != nil {
		return err
	}
	return r.Render(deleteDialog(ref, records.Digest(current.Data), watchers))
}

// countErasure starts a dry run. The page of its task has the button that erases.
func countErasure(r *ui.Request) error {
	ref := parts.ReferenceIn(r)
	started, err := records.Erase(r.Call, ref, true)
	if err != nil {
		return err
	}
	return r.Done("", ui.With(ui.TaskPath(started.Task), "record", ref.String()))
}
