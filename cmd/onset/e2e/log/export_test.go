package log_test

import (
	"encoding/csv"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore/block"
	"github.com/onset-engine/onset/handlers/audit"
	"github.com/onset-engine/onset/http/client"
)

func TestEachFilterNarrowsTheExport(t *testing.T) {
	e := invoicing(t)
	e.Publish("ship")
	e.OnSales("parcels", "ship", `"discard_if":"true"`)
	made := e.OK("POST /v1/keys", `{"name":"sync","role":"ingest"}`)
	e.WaitIdle()
	before := e.head()
	e.Clock.Advance(time.Hour)
	since := url.QueryEscape(e.Clock.Now().Add(-time.Minute).In(time.FixedZone("", 2*3600)).Format(time.RFC3339))
	e.With(made.Text("key")).Put("shop/sale/a%2Fb", `{}`)
	e.Complete(e.Claim("invoice")...)
	e.Put("crm/client/ann", `{}`)
	run := []string{"run.queued", "step.started", "run.finished"}

	for query, types := range map[string][]string{
		"type=trigger.saved":               {"trigger.saved", "trigger.saved"},
		"type=run,step.*":                  run,
		"actor=sync":                       {"record.created"},
		"actor=" + made.Text("id"):         {"record.created"},
		"actor=nobody":                     {},
		"trigger=parcels":                  {"trigger.saved", "activity.discarded"},
		"workflow=invoice":                 append([]string{"workflow.saved", "workflow.published", "trigger.saved"}, run...),
		"workflow=invoice&type=run":        {"run.queued", "run.finished"},
		"record=crm/client/ann":            {"record.created"},
		"record=shop/sale/a%2Fb&type=step": {"step.started"},
		"record=shop/sale/none":            {},
		"type=record,key&from=" + since:    {"record.created", "record.created"},
		"type=record,activity&to=" + since: {},
		"from=99999":                       {},
		"from=2999-01-01T00:00:00Z":        {},
		"to=0001-01-01T00:00:00Z":          {},
	} {
		require.Equal(t, types, e.export(query).Texts("#.type"), query)
	}
	require.ElementsMatch(t, append(run, "record.created", "activity.discarded"), e.export("record=shop/sale/a%2Fb").Texts("#.type"))
	require.Equal(t, []string{"2", "3", "4"}, e.export("from=2&to=4").Texts("#.position"))
	require.Equal(t, before+1, e.export("from="+since).Get("0.position").Int())
	for _, query := range []string{"type=sale", "format=xml", "from=yesterday", "record=shop", "run=7", "run=00000000-0000-0000-0000-000000000000"} {
		e.Refused(422, "invalid", "GET /v1/audit/export?"+query, "")
	}
}

func TestARunsExportHoldsOnlyItsOwnEvents(t *testing.T) {
	e := invoicing(t)
	e.Put("shop/sale/1", `{}`)
	activity := e.Put("shop/sale/2", `{}`)
	e.Put("shop/sale/3", `{}`)
	e.WaitIdle()
	e.Complete(e.Claim("invoice")...)
	run := e.export("type=run.finished").Text("1.facts.run")

	require.Equal(t, []string{"run.queued", "step.started", "run.finished"}, e.export("run="+run).Texts("#.type"))
	require.Equal(t, []string{run}, e.export("type=step&run="+run).Texts("#.facts.run"))
	require.Empty(t, e.export("to=2&run="+run).Texts("#.type"))
	require.Empty(t, e.export("run="+activity).Texts("#.type"))
	require.Equal(t, run, e.export("type=audit").Text("1.facts.run"))
}

func TestARecordsExportLeapsOverConfiguration(t *testing.T) {
	e := newEngine(t)
	e.OK("PUT /v1/workflows/invoice", `{"steps":[{"id":"work","kind":"worker"}]}`)
	e.Put("shop/sale/1", `{"n":1}`)
	e.OK("POST /v1/workflows/invoice/publish", "")
	e.Put("shop/sale/1", `{"n":2}`)

	require.Equal(t, []string{"1", "2"}, e.export("record=shop/sale/1&payloads=true").Texts("#.payload.data.n"))
}

func TestTheExportTellsWhoChangedWhatWithBeforeAndAfter(t *testing.T) {
	e := invoicing(t, `"discard_if":"record.total == 0"`)
	made := e.OK("POST /v1/keys", `{"name":"maria","role":"admin"}`)
	maria, edit := e.With(made.Text("key")), e.head()+1
	maria.OnSales("sales", "invoice", `"discard_if":"record.total < 5"`)
	maria.OK("POST /v1/triggers/sales/disable", "")
	maria.OK("DELETE /v1/triggers/sales", "")
	maria.OK("PATCH /v1/workspace", `{"timezone":"Europe/Berlin"}`)

	lines := e.export(fmt.Sprint("actor=maria&from=", edit))

	require.Equal(t, "key:maria/"+made.Text("id"), lines.Text("0.actor"))
	require.Equal(t, []string{"record.total == 0", "record.total < 5"}, lines.Texts("0.[before.discard_if,after.discard_if]"))
	require.Equal(t, []string{"true", "false"}, lines.Texts("1.[before.enabled,after.enabled]"))
	require.Equal(t, `["trigger.deleted","invoice",null]`, lines.Get("2.[type,before.workflow,after]").Raw)
	require.Equal(t, []string{"UTC", "Europe/Berlin"}, lines.Texts("3.[before.timezone,after.timezone]"))
	require.Equal(t, lines.Get("0.before").Raw, e.export(fmt.Sprint("type=record,trigger.saved&from=", edit)).Get("0.before").Raw)
}

func TestTheExportHoldsNoSecretAndUsersDataOnlyOnRequest(t *testing.T) {
	e := invoicing(t, input(`{'to': record.mail}`))
	e.OK("PUT /v1/secrets/token", `{"value":"hunter2-hunter2"}`)
	secrets := []string{
		"hunter2-hunter2", e.Key, e.OK("POST /v1/keys", `{"name":"sync","role":"ingest"}`, "Idempotency-Key", "a").Text("key"),
		e.Get("/v1/signing-secret").Text("secret"), e.OK("POST /v1/signing-secret/rotate", "", "Idempotency-Key", "b").Text("secret"),
	}
	e.Put("shop/sale/sale-of-ann", `{"mail":"ann@example.com"}`)
	e.finish(`"status":"failed","error":"no mailbox for Ann"`)

	for _, format := range []string{"format=ndjson", "format=csv"} {
		plain, whole := e.export(format).Body, e.export(format, "payloads=true").Body
		for _, secret := range secrets {
			require.NotContains(t, plain+whole, secret)
		}
		for _, value := range []string{"sale-of-ann", "ann@example.com", "no mailbox for Ann"} {
			require.NotContains(t, plain, value)
			require.Contains(t, whole, value)
		}
	}
}

func TestExportsAreEventsAndNeedTheRightToAudit(t *testing.T) {
	e := newEngine(t)
	auditor := e.With(e.OK("POST /v1/keys", `{"name":"kim","role":"auditor"}`).Text("key"))
	e.With(e.OK("POST /v1/keys", `{"name":"lee","role":"viewer"}`).Text("key")).Refused(403, "forbidden", "GET /v1/audit/export", "")

	auditor.Get("/v1/audit/export?format=csv&payloads=true&from=2&to=3&record=crm/client/ann@example.com")

	exports := e.export("type=audit.exported")
	require.Contains(t, exports.Text("0.actor"), "key:kim/")
	require.Equal(t, `["csv",true,2,3]`, exports.Get("0.facts.[format,payloads,first,last]").Raw)
	require.NotContains(t, exports.Body, "ann@")
	require.Equal(t, fmt.Sprintf("[%d,2]", e.head()), exports.Get("1.[position,complete]").Raw, "an export ends with itself")
}

// readRFC4180 follows the RFC's grammar, and shares no code with the writer.
func readRFC4180(t *testing.T, text string) (rows [][]string) {
	var row []string
	for text != "" {
		var cell string
		if text[0] == '"' {
			for strings.HasPrefix(text, `"`) {
				part, rest, closed := strings.Cut(text[1:], `"`)
				require.True(t, closed)
				cell, text = cell+`"`+part, rest
			}
			cell = cell[1:]
		} else {
			end := strings.IndexAny(text, ",\r\n\"")
			require.GreaterOrEqual(t, end, 0)
			cell, text = text[:end], text[end:]
		}
		if row = append(row, cell); strings.HasPrefix(text, "\r\n") {
			rows, row, text = append(rows, row), nil, text[2:]
		} else {
			require.True(t, strings.HasPrefix(text, ","), "a cell is followed by %.20q", text)
			text = text[1:]
		}
	}
	return rows
}

func TestCSVReadsBackTheSameAndNoCellIsAFormula(t *testing.T) {
	e := invoicing(t)
	values := []string{"line\r\nbreak\n", "a,b", `say "hi"`, "0", "Größe", "=1+1", "+1", "-1", "@SUM(A1)", "\t=1"}
	for i, value := range values {
		text := string(data.Encode(value))
		e.OK("PATCH /v1/triggers/sales", `{"note":`+text+`}`)
		e.Put("shop/sale/"+url.PathEscape(value), "{\n \"v\": "+text+"\r\n}")
		e.OK("POST /v1/workflows/invoice/run", `{"input":`+[]string{text, "-1"}[i%2]+`}`)
	}
	e.With(e.OK("POST /v1/keys", `{"name":"=1+1","role":"admin"}`).Text("key")).Put("crm/client/1", `{}`)
	to := fmt.Sprint("payloads=true&to=", e.head())

	file, lines := e.export("format=csv", to).Body, e.export(to).Array()

	rows := readRFC4180(t, file)
	others, err := csv.NewReader(strings.NewReader(file)).ReadAll()
	require.NoError(t, err)
	require.Equal(t, others, rows)
	require.Len(t, rows, len(lines)+1)
	var notes, ids, fields []string
	for i, row := range rows[1:] {
		for _, cell := range row {
			require.NotRegexp(t, `^[\s=+\-@]`, cell)
		}
		cell := func(name string) string { return row[slices.Index(rows[0], name)] }
		for _, name := range []string{"position", "type", "at", "actor", "hash", "facts", "complete"} {
			require.Equal(t, lines[i].Get(name).String(), cell(name))
		}
		if note := gjson.Get(cell("after"), "note"); note.Exists() {
			notes = append(notes, note.Str)
		} else if v := gjson.Get(cell("payload"), "data.v"); v.Exists() {
			ids, fields = append(ids, gjson.Get(cell("payload"), "id").Str), append(fields, v.Str)
		}
	}
	require.Equal(t, [][]string{values, values, values}, [][]string{notes, ids, fields})
}

func TestALongExportIsWholeOrRecognisablyBrokenOff(t *testing.T) {
	e := newEngine(t)
	e.Numbered("shop/sale", 17_000)
	e.WaitIdle()
	e.VerifyChain()

	altered := e.Database().Tamper(event.DefaultWorkspace, 16900, 16900, func(r *block.Row) bool {
		r.Type = "of.a.newer.onset"
		return true
	})[0]
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, e.URL+"/v1/audit/export?trigger=sale", nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+e.Key)
	response, err := http.DefaultClient.Do(request)
	if err == nil {
		defer response.Body.Close()
		_, err = io.ReadAll(response.Body)
	}
	require.Error(t, err, "the connection breaks where the export fails")
	require.ErrorContains(t, e.exportError(), fmt.Sprintf("at positions %d to %d of workspace 1: the block's events do not lead to its hash", altered.First, altered.Last))

	e.SQL(fmt.Sprint(`DELETE FROM onset.blocks WHERE workspace = 1 AND first >= `, altered.First))
	reply, _ := e.Try("GET /v1/audit/export?to=17000", "")
	require.False(t, strings.Contains(reply.Body, `"complete"`), "nor is a log that lacks its end passed off as whole")
	_, err = audit.Verify(strings.NewReader(reply.Body), "")
	require.Error(t, err)
	require.ErrorContains(t, e.exportError(), fmt.Sprintf("lacks the events at positions %d to ", altered.First))
	e.Stop()
	e.Errors.Take()
}

// exportError returns why an export of the whole log fails, as a client sees it in either format.
func (e engine) exportError() (err error) {
	api, err := client.New(e.URL, e.Key)
	require.NoError(e.t, err)
	for _, format := range []string{"csv", "ndjson"} {
		err = client.LogOf(api).ExportAudit(e.t.Context(), client.AuditFilter{Format: format}, io.Discard)
		require.True(e.t, client.HasCode(err, "log_damaged"), err)
	}
	require.NotEmpty(e.t, e.Errors.Take())
	return err
}
