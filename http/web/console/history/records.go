package history

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/handlers/analysis"
	"github.com/onset-engine/onset/handlers/records"
	"github.com/onset-engine/onset/handlers/search"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/stats"
)

const (
	waitsPath = parts.RecordsPath + "/waiting"
	// shownColumns is how many fields a list of records has room for.
	shownColumns = 5
)

func recordRoutes(site *ui.Site) {
	site.Get(parts.RecordsPath, access.MayRead, showTypes)
	site.Get(parts.RecordsPath+"/find", access.MayRead, findRecord)
	site.Get(parts.RecordsPath+"/of/:connection/:type", access.MayRead, showRecords)
	site.Get(parts.RecordsPath+"/of/:connection/:type/indexes", access.MayBuild, askForIndexes)
	site.Post(parts.RecordsPath+"/of/:connection/:type/indexes", access.MayBuild, saveIndexes)
	site.Get(parts.RecordsPath+"/of/:connection/:type/declaration", access.MayBuild, showDeclaration)
	site.Post(parts.RecordsPath+"/of/:connection/:type/declaration", access.MayBuild, saveDeclaration)
	site.Get(waitsPath, access.MayRead, showWaits)
}

func typeIn(r *ui.Request) data.RecordType {
	return data.RecordType{Connection: r.Param("connection"), Type: r.Param("type")}
}

func showTypes(r *ui.Request) error {
	types, err := analysis.WrittenTypes(r.Call)
	if err != nil {
		return err
	}
	return parts.Show(r, ui.Page{Title: "Records", Actions: writeButtons("")}, typeList(types))
}

func typeOptions(types []stats.Type) []ui.Option {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.String()
	}
	return ui.Options(names...)
}

// findRecord redirects to a record's timeline, or to the type's list if no id is given. If no record ever had exactly
// that id, it redirects to a search for the text.
func findRecord(r *ui.Request) error {
	of, err := data.ParseRecordType(r.Query("of"))
	if err != nil {
		return refusal.Within("of", err)
	} else if r.Query("id") == "" {
		return r.Redirect(ui.TypePath(of))
	}
	ref := data.Reference{RecordType: of, ID: r.Query("id")}
	if entries, err := records.Timeline(r.Call, ref, parts.First(1)); err != nil {
		return err
	} else if len(entries.Items) == 0 {
		return r.Redirect(searchPath(ref.ID))
	}
	return r.Redirect(ui.TimelinePath(ref))
}

type recordsPage struct {
	search.Records
	Of      data.RecordType
	Where   string
	Mistake string // in Where
	Indexed []record.IndexedField
	Columns []string
}

func showRecords(r *ui.Request) (err error) {
	p := recordsPage{Of: typeIn(r), Where: strings.TrimSpace(r.Query("where"))}
	if p.Records, err = listRecords(r, p.Of, p.Where); errors.Is(err, rules.ErrExpression) {
		p.Mistake = err.Error()
	} else if err != nil {
		return err
	}
	if p.Indexed, err = search.IndexedFields(r.Call, p.Of); err != nil {
		return err
	}
	p.Columns = commonFields(p.Items)
	return parts.Show(r, ui.Page{Title: p.Of.String(), Crumbs: []ui.Link{parts.Link("Records", parts.RecordsPath)}, Actions: p.actions()}, p.view())
}

func listRecords(r *ui.Request, of data.RecordType, where string) (page search.Records, _ error) {
	if where != "" {
		return r.Site.Service.Search.Where(r.Call, of, where, search.Page{Cursor: r.Query("cursor"), Limit: ui.PageSize, Quick: r.IsPageLoad()})
	}
	q, err := r.Paging()
	if err == nil {
		page.List, err = records.List(r.Call, of, q)
	}
	return page, err
}

// commonFields picks the fields that most of the records have. Fields that are equally common keep their written
// order.
func commonFields(items []recordstate.Record) []string {
	counts, places := map[string]int{}, map[string]int{}
	for _, record := range items {
		for name, v := range data.Parse(record.Data).ForEach {
			if name.Str != "id" && !v.IsObject() && !v.IsArray() {
				counts[name.Str]++
				places[name.Str] = cmp.Or(places[name.Str], len(places)+1)
			}
		}
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], places[a]-places[b]) })
	return names[:min(len(names), shownColumns)]
}

func (p recordsPage) headings() []string {
	headings := []string{"Id"}
	for _, name := range p.Columns {
		headings = append(headings, " "+ui.Clip(strings.TrimSpace(name), 30)) // The space stops ui.Table from reading a leading > as markup.
	}
	return append(headings, ">Activities", "Updated")
}

func cell(record recordstate.Record, field string) string {
	v := data.Member(data.Parse(record.Data), field)
	return ui.Clip(cmp.Or(v.Str, v.Raw), 60)
}

func showWaits(r *ui.Request) error {
	q, err := r.Paging()
	if err != nil {
		return err
	}
	waits, err := records.ListWaits(r.Call, r.TriggerKey(r.Query("trigger")), q)
	if err != nil {
		return err
	}
	return parts.Show(r, ui.Page{Title: "Records"}, waitList(waits))
}
