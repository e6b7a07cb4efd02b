package providers_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

func init() { apps["airtable"] = func(t *testing.T, r *rig) app { return newAirtable(t, r) } }

// airtable has the base app1 with the table Leads. Its view Won and the formula {Won} select the rows that have that field.
type airtable struct {
	*fake
	now      func() time.Time
	rows     []*airtableRow
	expiring int    // how many of the next offsets have expired
	lacks    string // a scope
}

type airtableRow struct {
	id                string
	created, modified time.Time
	fields            object
}

func newAirtable(t *testing.T, r *rig) *airtable {
	f := &airtable{fake: newFake(t, "airtable"), now: r.Clock.Now}
	f.tooFast = func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) }
	f.route("GET /meta/whoami", "any", func(*http.Request) (int, object) { return http.StatusOK, object{"id": "usr1"} })
	f.route("GET /meta/bases", "schema.bases:read", func(r *http.Request) (int, object) {
		page, next := pageOf([]object{{"id": "app3"}, {"id": "app2"}, {"id": "app1"}}, r.FormValue("offset"))
		return http.StatusOK, object{"bases": page, "offset": next}
	})
	f.route("GET /meta/bases/app1/tables", "schema.bases:read", func(*http.Request) (int, object) {
		return http.StatusOK, object{"tables": []object{{"id": "tbl1", "name": "Leads / 1", "primaryFieldId": "fld1", "views": []object{{"id": "viw1", "name": "Won"}}, "fields": []object{
			{"id": "fld0", "name": "Calls", "type": "formula"}, {"id": "fld1", "name": "Name.first", "type": "singleLineText"}, {"id": "fld2", "name": "Owners", "type": "multipleCollaborators"},
		}}}}
	})
	f.route("POST /app1/{table}/listRecords", "data.records:read", f.list)
	f.route("/", "", nil)
	return f
}

func (f *airtable) route(pattern, scope string, reply func(*http.Request) (int, object)) {
	f.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", f.now().Format(http.TimeFormat))
		if reply == nil || scope == f.lacks || !slices.Contains([]string{"", "tbl1", "Leads / 1"}, r.PathValue("table")) {
			answer(w, http.StatusForbidden, object{"error": object{"type": "INVALID_PERMISSIONS_OR_MODEL_NOT_FOUND"}})
			return
		}
		status, body := reply(r)
		answer(w, status, body)
	})
}

var airtableCondition = regexp.MustCompile(`(NOT\()?IS_AFTER\((\w+)\(\),'([^']+)'\)`)

func (row *airtableRow) meets(formula string) bool {
	for _, c := range airtableCondition.FindAllStringSubmatch(formula, -1) {
		limit, _ := time.Parse(time.RFC3339, c[3])
		if stamp := map[string]time.Time{"CREATED_TIME": row.created, "LAST_MODIFIED_TIME": row.modified}[c[2]]; stamp.After(limit) == (c[1] != "") {
			return false
		}
	}
	return row.fields["Won"] != nil || !strings.Contains(formula, "Won")
}

// list gives a computed field, and a file's address, another value each time.
func (f *airtable) list(r *http.Request) (int, object) {
	var search struct{ FilterByFormula, View, Offset string }
	if _ = json.NewDecoder(r.Body).Decode(&search); search.Offset != "" && f.expiring > 0 {
		f.expiring--
		return http.StatusUnprocessableEntity, object{"error": object{"type": "LIST_RECORDS_ITERATOR_NOT_AVAILABLE"}}
	}
	var found []object
	for _, row := range f.rows {
		fields := object{"Calls": f.count}
		if maps.Copy(fields, row.fields); fields["Files"] != nil {
			fields["Files"] = []object{{"id": "att1", "url": fmt.Sprint("https://files.example/", f.count)}}
		}
		if row.meets(search.FilterByFormula + search.View) {
			found = append(found, object{"id": row.id, "createdTime": row.created, "fields": fields})
		}
	}
	page, next := pageOf(found, search.Offset)
	if next == "" {
		return http.StatusOK, object{"records": page}
	}
	return http.StatusOK, object{"records": page, "offset": next}
}

// put makes a row, or replaces its fields.
func (f *airtable) put(id string, at time.Time, fields object) {
	f.locked(func() {
		if i := slices.IndexFunc(f.rows, func(row *airtableRow) bool { return row.id == id }); i >= 0 {
			f.rows[i].modified, f.rows[i].fields = at, fields
		} else {
			f.rows = append(f.rows, &airtableRow{id, at, at, fields})
		}
	})
}

func airtableName(name string) object { return object{"Name.first": name, "Files": true} }

func (f *airtable) happen(_, mark string, at time.Time) { f.put("rec"+mark, at, airtableName(mark)) }
func (*airtable) settings(string) string                { return `{"base":"app1","table":"tbl1"}` }
func (f *airtable) expire()                             { f.locked(func() { f.expiring = 1 }) }

func onAirtable(t *testing.T) (*rig, *airtable, func(name, event, settings string) enginetest.Reply) {
	r := newRig(t)
	f := newAirtable(t, r)
	r.OK("PUT /v1/accounts/air", f.account())
	return r, f, func(name, event, settings string) enginetest.Reply {
		return r.listen(name, "airtable", event, `"account":"air","settings":{"base":"app1","table":"Leads / 1"`+settings+`}`)
	}
}

func TestAirtableFiresForARowOnceItIsFilledAndForEachEdit(t *testing.T) {
	r, f, listen := onAirtable(t)
	f.now = func() time.Time { return r.Clock.Now().Add(-10 * time.Minute) }
	f.put("old", f.now().Add(-2*time.Second), airtableName("old"))
	listen("new", "new_record", "")
	listen("edits", "new_or_updated_record", "")
	listen("view", "new_record", `,"view":"Won","title_field":"Owners"`)
	listen("formula", "new_or_updated_record", `,"formula":"AND({Won}, \")\" != '(')"`)
	edit := func(id string, fields object) {
		r.second()
		f.put(id, f.now(), fields)
		r.poll()
	}

	edit("lead", object{})
	require.Empty(t, r.Runs().Get("items").Array(), "it is blank")
	for _, name := range []string{"a", "b", "a"} {
		edit("lead", airtableName(name))
	}
	edit("old", airtableName("older"))
	edit("lead", object{"Name.first": "c", "Won": true, "Owners": []object{{"id": "usr1", "name": "X"}, {"id": "usr2", "name": "Y"}}})
	r.poll()

	require.Equal(t, []string{"a"}, r.field("new", "title"))
	require.Equal(t, []string{"a", "b", "a", "older", "c"}, r.field("edits", "title"))
	require.Equal(t, []string{"X, Y"}, r.field("view", "title"))
	require.Equal(t, []string{"c"}, r.field("formula", "title"))

	calls, head := f.calls(), r.Get("/v1/status").Text("position")
	r.poll()
	require.Equal(t, calls+4, f.calls(), "a quiet poll is one call")
	require.Equal(t, head, r.Get("/v1/status").Text("position"), "and stores nothing")
}

func TestAirtableReadsABurstOnceThoughItsOffsetsExpire(t *testing.T) {
	r, f, listen := onAirtable(t)
	listen("edits", "new_or_updated_record", "")
	f.put("future", r.Clock.Now().Add(24*time.Hour), airtableName("tomorrow"))
	names, at := []string{"a", "b", "c", "d", "e"}, r.second()
	for _, name := range names {
		f.put(name, at, airtableName(name))
	}
	f.put("long", at, object{"Name.first": "f", "Notes": strings.Repeat("é", 1<<20)})
	f.locked(func() { f.expiring = 2 })

	r.poll()
	r.poll()

	require.Equal(t, append(names, "f"), r.field("edits", "title"))
	require.Equal(t, "true", r.field("edits", "truncated")[5])
	require.Empty(t, r.trigger("edits").Get("sources.0.gaps").Array())
}

func TestAirtableTellsAWrongSettingFromAMissingScope(t *testing.T) {
	r, f, listen := onAirtable(t)
	for settings, problem := range map[string]string{
		`"base":"app9","table":"tbl1"`:                     `no base with the id "app9"`,
		`"base":"app1","table":"Sales"`:                    `no table "Sales"`,
		`"base":"app1","table":"tbl1","title_field":"Age"`: `no field "Age"`,
		`"base":"app1","table":"tbl1","formula":"1))+((1"`: "not closed",
	} {
		require.Contains(t, r.listen("new", "airtable", "new_record", `"account":"air","settings":{`+settings+`}`).Text("last_error.message"), problem)
	}
	require.Equal(t, "connected", r.Get("/v1/accounts/air").Text("status"))

	for _, scope := range []string{"schema.bases:read", "data.records:read"} {
		f.locked(func() { f.lacks = scope })
		listen("new", "new_record", "")
		require.Equal(t, []string{scope}, r.Get("/v1/accounts/air").Texts("missing_permissions"))
	}
}
