package console_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
)

func salesCSV(n int) string {
	rows := []string{"id,total"}
	for id := range n {
		rows = append(rows, fmt.Sprint(id, ",", id+1))
	}
	return strings.Join(rows, "\n")
}

func (s shop) head() string { return s.Get("/v1/audit/head").Body }

func TestAnImportIsPreviewedAndThenStoredOnceWithItsProgress(t *testing.T) {
	s := newShop(t)
	s.OK("PUT /v1/record-types/shop/sale", `{"fields":{"total":{"type":"number"}}}`)
	s.Batch("shop/sale", `{"id":"0","total":1}`, `{"id":"1","total":7}`)
	s.OnSales("sales", "invoice", `"when":{"conditions":[{"field":"total","op":"is","value":4500}]}`)
	v, file := s.signedIn("admin"), salesCSV(4500)+"\n2,9"
	s.WaitIdle()
	before := s.head()

	preview := v.Upload("/records/import/preview", "of=shop/sale", "sales.csv", file)

	require.Contains(t, web.TextOf(preview), `New 4,498 Changed 1 Unchanged 1 Repeat an earlier id 1 Line Id Fields, as they are read 2 0 {"id":"0","total":1}`)
	require.Contains(t, web.TextOf(preview), "may start runs: sales")
	button := web.ActionIn(t, preview, "Import 4,501 records")
	require.Contains(t, v.Upload(button, "of=shop/sale", "sales.csv", file+"\n9,9").Body, "not that of the preview")
	require.Contains(t, v.Upload(button, "of=shop/sale&silent=true", "sales.csv", file).Body, "not that of the preview")
	require.Equal(t, before, s.head())

	for range 2 {
		done := v.Upload(button, "of=shop/sale", "sales.csv", file)
		require.Contains(t, done.Body, `"text":"4,501 of 4,501 records"`)
		require.Contains(t, web.TextOf(done), "Imported 4,501 records Close New 4,498 Changed 2 Unchanged 1")
	}
	require.Equal(t, `[2,9]`, s.Get("/v1/records/shop/sale/2").Text("[version,data.total]"))
	s.WaitIdle()
	require.Len(t, s.Runs().Texts("items"), 1)
}

func TestAFileWithAMistakeAnywhereIsRefusedWithItsLineAndStoresNothing(t *testing.T) {
	s := newShop(t)
	s.OK("PUT /v1/record-types/shop/sale", `{"fields":{"total":{"type":"number"}}}`)
	v := s.signedIn("admin")
	before := s.head()

	for _, c := range []struct{ form, name, file, want string }{
		{"of=shop/sale", "a.csv", salesCSV(2500) + "\nlast,many", `"line":2502`},
		{"of=shop/sale", "a.ndjson", "{\"id\":1}\n{\"id\":2,\"total\":\"x\"}", `"line":2`},
		{"of=shop/sale", "a.json", `[{"total":1}]`, `"field":"id"`},
		{"of=shop/sale", "a.xlsx", "PK\x03\x04", "save it as CSV"},
		{"of=shop/sale", "a.csv", "id,total\n", "has no records"},
		{"of=shop/sale", "a.csv", "id,name\n1,Zo\xeb", "name its encoding, such as windows-1252"},
		{"of=shop/sale&encoding=runes", "a.csv", "id\n1", `"field":"encoding"`},
		{"of=sale", "a.csv", "id\n1", `"field":"of"`},
	} {
		reply := v.Upload("/records/import", c.form, c.name, c.file)
		assert.GreaterOrEqual(t, reply.Status, 400, c.want)
		assert.Contains(t, reply.Body, c.want)
	}
	require.Equal(t, before, s.head())
	require.Contains(t, web.TextOf(v.Upload("/records/import/preview", "of=shop/sale&encoding=windows-1252&id_field=name", "a.csv", "name\nZo\xeb")), `Zoë {"name":"Zoë"}`)
}

func TestAnImportThatStopsSaysHowFarItCameAndGoesOnFromThere(t *testing.T) {
	s := newShop(t)
	v, file := s.signedIn("admin"), salesCSV(2500)
	button := web.ActionIn(t, v.Upload("/records/import/preview", "of=shop/sale", "a.csv", file), "Import 2,500 records")
	s.SQL(`ALTER TABLE onset.records ADD CONSTRAINT full_disk CHECK (created < 2200)`)

	stopped := web.TextOf(v.Upload(button, "of=shop/sale", "a.csv", file))

	require.Contains(t, stopped, "The first 2,000 of 2,500 records are stored.")
	require.NotContains(t, stopped, "full_disk")
	require.NotEmpty(t, s.Errors.Take())
	s.SQL(`ALTER TABLE onset.records DROP CONSTRAINT full_disk`)
	require.Contains(t, web.TextOf(v.Upload(button, "of=shop/sale", "a.csv", file)), "Imported 2,500 records Close New 2,500 Show")
}

func TestAWriteReplacesNothingThatTheUserHasNotSeen(t *testing.T) {
	s := newShop(t)
	v, stored := s.signedIn("admin"), func() string { return s.Get("/v1/records/shop/sale/1").Get("data").Raw }
	const edit, remove = "/records/write?connection=shop&id=1&type=sale", "/records/delete?connection=shop&id=1&type=sale"

	require.Contains(t, v.Act("/records/write", "of=shop/sale&id=1&data=[1]").Body, `"field":"data"`)
	require.Equal(t, 204, v.Act("/records/write", `of=shop/sale&id=1&data={"n":12345678901234567890.10}`).Status)
	require.Contains(t, v.Act("/records/write", `of=shop/sale&id=1&data={"n":2}`).Body, "A record with this id exists.")
	require.Equal(t, `{"n":12345678901234567890.10}`, stored())

	mine, deletion := web.HiddenIn(v.Page(edit))+`&data={"n":3}`, web.HiddenIn(v.Page(remove))
	s.Put("shop/sale/1", `{"n":4}`)
	asked := v.Act(edit, mine)
	require.Contains(t, web.TextOf(asked), "n 4 → 3")
	require.Equal(t, 412, v.Act(remove, deletion).Status)
	require.Equal(t, `{"n":4}`, stored())
	require.Equal(t, 204, v.Act(web.ActionIn(t, asked, "Write anyway"), mine).Status)
	require.Equal(t, `{"n":3}`, stored())

	require.Equal(t, 204, v.Act(remove, web.HiddenIn(v.Page(remove))).Status)
	require.Contains(t, v.Reads(timelineOf("1")), "It has been deleted or erased.")
	require.Equal(t, 204, v.Act("/records/write", `of=shop/sale&id=1&data={"n":5}`).Status)
}

func TestARecordIsErasedAfterADryRunAndReadmitted(t *testing.T) {
	s := newShop(t)
	s.OnSales("sales", "invoice")
	s.Put("shop/sale/ann", `{"note":"private"}`)
	v := s.signedIn("admin")
	const again = `of=shop/sale&id=ann&data={}`

	counted := s.press(v, timelineOf("ann"), "Erase…")
	require.Contains(t, v.Reads(counted), "That is the record shop/sale/ann")
	require.Contains(t, v.Reads(timelineOf("ann")), "private")
	s.press(v, counted, "Erase for good")

	require.NotContains(t, v.Reads(timelineOf("ann")), "private")
	require.Contains(t, v.Act("/records/write", again).Body, "this id has been erased")
	s.press(v, timelineOf("ann"), "Readmit")
	require.Equal(t, 204, v.Act("/records/write", again).Status)
}

func TestADeclarationIsSavedAndAsksBeforeItErasesOrOverwrites(t *testing.T) {
	s := newShop(t)
	v := s.signedIn("admin")
	const path = "/records/of/shop/sale/declaration"
	form := func(text string) string { return web.HiddenIn(v.Page(path)) + "&declaration=" + url.QueryEscape(text) }

	require.Contains(t, v.Act(path, form("fields:\n  total:\n    typ: number")).Body, `"line":3`)
	outdated := form("version_field: v")
	require.Equal(t, 204, v.Act(path, form("fields: {total: {type: number}}")).Status)
	require.Contains(t, v.Reads(path), "total: type: number")
	require.Contains(t, v.Act(path, outdated).Body, "Someone has changed it")

	expiring := form("retention: 30d")
	asked := v.Act(path, expiring)
	require.Contains(t, asked.Body, "erased for good")
	require.Empty(t, s.Get("/v1/record-types/shop/sale").Text("retention"))
	v.Act(web.ActionIn(t, asked, "Save anyway"), expiring)
	require.Equal(t, "30d", s.Get("/v1/record-types/shop/sale").Text("retention"))

	v.Act(path, form(""))
	require.Empty(t, s.Get("/v1/record-types").Texts("items"))
}

func TestExtra_InChromiumAnEmptyWorkspaceLeadsToAFirstRunAndAnImport(t *testing.T) {
	t.Parallel()
	s := shop{enginetest.New(t)}
	b := s.browser(t, "owner")

	b.InspectEach("first-run")
	b.Load(web.Press("Try an example"))
	b.InspectEach("write")
	b.Load(web.Press("Write the record"))
	b.Sees("example-receipt Succeeded")
	b.InspectEach("written")
	require.JSONEq(t, `{"total":120}`, s.Get("/v1/records/example/receipt/1").Get("data").Raw)
	b.Open("/")
	require.NotContains(t, b.Words(), "Nothing has run yet")

	file := filepath.Join(t.TempDir(), "sales.csv")
	require.NoError(t, os.WriteFile(file, []byte(salesCSV(30)), 0o600))
	b.Open("/records/import?of=shop/sale")
	b.Do(web.Attach("file", file), web.Press("Preview"))
	b.Sees("The file has 30 records")
	b.Do(web.Fill("of", "shop/order"))
	require.NotContains(t, b.Words(), "The file has", "an edit takes the preview away")
	b.Do(web.Press("Preview"))
	b.Sees("The file has 30 records of shop/order")
	b.InspectEach("import")

	resume := s.holdWrites(t)
	b.Do(web.Press("Import 30 records"))
	b.Sees("Importing Starting")
	b.Inspect("importing")
	resume()
	b.Sees("Imported 30 records")
	b.Load(web.Press("Show the records"))
	require.Equal(t, 30, web.Read[int](b, `document.querySelectorAll('tbody tr').length`))
	b.InspectEach("records")

	b.Open("/projections")
	b.Do(web.Press("Verify all"))
	b.Sees("Compared with the log")
}

// holdWrites makes the workspace's commands wait until resume is called.
func (s shop) holdWrites(t *testing.T) (resume func()) {
	held, released := make(chan struct{}), make(chan struct{})
	resume = sync.OnceFunc(func() { close(released) })
	t.Cleanup(resume)
	go func() {
		assert.NoError(t, s.Node.Store.Append(event.DefaultWorkspace, eventstore.Command{Decide: func(*eventstore.Tx) error {
			close(held)
			<-released
			return nil
		}}))
	}()
	<-held
	return resume
}

func TestTheExampleReplacesNothing(t *testing.T) {
	s := newShop(t)
	v := s.signedIn("admin")
	reply := v.Act("/example", "")
	require.Equal(t, 204, reply.Status, reply.Body)
	s.Publish("example-receipt")

	require.Contains(t, v.Act("/example", "").Body, "would replace your workflow example-receipt")
	require.Equal(t, "worker", s.Get("/v1/workflows/example-receipt").Text("steps.0.kind"))
}

func TestAnImportDeletesWhatTheFileLacksButNoMoreThanItsPreviewCounted(t *testing.T) {
	s := newShop(t)
	s.Batch("shop/sale", `{"id":"0","total":"1"}`, `{"id":"gone"}`)
	v, file := s.signedIn("admin"), salesCSV(2)
	const form = "of=shop/sale&missing=delete"

	preview := v.Upload("/records/import/preview", form, "a.csv", file)
	require.Contains(t, web.TextOf(preview), "New 1 Unchanged 1 Deleted, as the file lacks them 1 That deletes 1 of the type's 2 records")
	button := web.ActionIn(t, preview, "Import 2 records and delete 1")
	require.Contains(t, v.Upload(button, "of=shop/sale", "a.csv", file).Body, "not that of the preview")
	s.Put("shop/sale/late", `{}`)
	require.Contains(t, v.Upload(button, form, "a.csv", file).Body, "lacks more records than the preview counted")
	s.OK("DELETE /v1/records/shop/sale/late", "")

	for range 2 {
		require.Contains(t, web.TextOf(v.Upload(button, form, "a.csv", file)), "New 1 Unchanged 1 A task deletes the 1 record that the file lacks.")
		s.WaitIdle()
	}
	require.Equal(t, []string{"1", "0"}, s.Get("/v1/records/shop/sale").Texts("items.#.id"))
	require.Len(t, s.Get("/v1/tasks?kind=sync").Texts("items"), 1)
}

func TestAWriteAnImportAndADeletionCanBeBackDated(t *testing.T) {
	s := newShop(t)
	v := s.signedIn("admin")
	const remove, imported = "/records/delete?connection=shop&id=0&type=sale", "of=shop/sale&at=2020-02-01T00:00:00Z"

	require.Equal(t, 204, v.Act("/records/write", `of=shop/sale&id=0&data={}&at=2020-01-01T00:00:00Z`).Status)
	button := web.ActionIn(t, v.Upload("/records/import/preview", imported, "a.csv", salesCSV(1)), "Import 1 record")
	require.Contains(t, v.Upload(button, "of=shop/sale", "a.csv", salesCSV(1)).Body, "not that of the preview")
	v.Upload(button, imported, "a.csv", salesCSV(1))
	require.Equal(t, 204, v.Act(remove, web.HiddenIn(v.Page(remove))+"&at=2020-03-01T00:00:00Z").Status)

	require.Equal(t, []string{"2020-03-01T00:00:00Z", "2020-02-01T00:00:00Z", "2020-01-01T00:00:00Z"}, s.Timeline("shop/sale/0").Texts("items.#.at"))
	require.Contains(t, v.Act("/records/write", `of=shop/sale&id=0&data={}&at=2999-01-01T00:00:00Z`).Body, `"field":"at"`)
	require.Contains(t, v.Upload("/records/import/preview", "of=shop/sale&at=2999-01-01T00:00:00Z", "a.csv", salesCSV(1)).Body, `"field":"at"`)
}
