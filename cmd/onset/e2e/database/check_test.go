package database_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func (a app) problems(definition string) []string {
	return a.OK("POST /v1/connections/shop/check", definition).Texts("problems.#.message")
}

func TestTheFixesThatACheckGivesMakeAConnectionWork(t *testing.T) {
	a := newApp(t, `CREATE SCHEMA "Shop"; CREATE TABLE "Shop".sale (id int PRIMARY KEY); ALTER TABLE "Shop".sale ENABLE ROW LEVEL SECURITY; INSERT INTO "Shop".sale VALUES (1)`)
	a.admin(`CREATE ROLE reader_` + a.name + ` LOGIN`)
	a.OK("PUT /v1/secrets/db", `{"value":"`+a.source.URLFor("reader_"+a.name, a.name)+`"}`)
	checked := a.OK("POST /v1/connections/shop/check", definition("Shop.sale"))
	require.False(t, checked.Get("ok").Bool())
	require.Len(t, checked.Get("problems").Array(), 5, checked.Body)
	for _, fix := range checked.Texts("problems.#.fix") {
		a.admin(fix)
	}
	given := strings.Replace(definition("Shop.sale"), "{", `{"publication":"onset",`, 1)
	require.Empty(t, a.problems(given))
	a.OK("PUT /v1/connections/shop", given)
	a.sql(`INSERT INTO "Shop".sale VALUES (2)`)
	a.has("sale/1", `{"id":1}`)
	a.has("sale/2", `{"id":2}`)
	require.True(t, a.OK("POST /v1/connections/shop/check", "").Get("ok").Bool())

	a.OK("DELETE /v1/connections/shop", "")
	require.Equal(t, "0 1", a.text(`SELECT count(*) || ' ' || (SELECT count(*) FROM pg_publication)`+ownSlots), "the administrator's publication stays")
}

func TestATableThatPublishingWouldBreakIsRefused(t *testing.T) {
	a := newApp(t, sales+`
		CREATE TABLE keyless (n int); INSERT INTO keyless VALUES (1); CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE);
		CREATE VIEW seen AS SELECT 1; CREATE SCHEMA onset; CREATE TABLE onset.heads (id int PRIMARY KEY); INSERT INTO sale VALUES (1)`)
	for table, problem := range map[string]string{
		"keyless": "no primary key", "deferred": "is deferrable", "seen": "not an ordinary", "Sale": "no table", "onset.heads": "Onset's own",
		`{"table":"sale","exclude":["staus"]}`: "no column", `{"table":"sale","exclude":["id"]}`: "cannot be excluded",
	} {
		require.Contains(t, strings.Join(a.problems(definition(table)), " "), problem)
	}
	a.OK("PUT /v1/connections/shop", definition("sale", "keyless"))
	require.Contains(t, a.becomes("failing").Text("last_error"), "no primary key")
	a.sql(`UPDATE keyless SET n = 2`)
	require.Equal(t, "0", a.text(`SELECT count(*)`+ownSlots))

	require.NotEqual(t, "failing", a.OK("PUT /v1/connections/shop", definition("sale")).Text("status"), "the failure was the earlier definition's")
	a.becomes("streaming")
	a.sql(`ALTER TABLE sale DROP CONSTRAINT sale_pkey`)
	a.becomes("failing")
	a.sql(`INSERT INTO keyless SELECT generate_series(1, 20000)`)
	a.until(func() string { return strconv.FormatBool(a.shown().Get("lag.bytes").Int() > 1e6) }, "true")
	a.sql(`UPDATE sale SET status = 'unseen'`, `ALTER TABLE sale ADD PRIMARY KEY (id)`)
	a.has("sale/1", `{"id":1,"status":"unseen"}`)
}

func TestTheURLIsASecretAndIsGuarded(t *testing.T) {
	a := newApp(t, sales)
	require.Equal(t, "url", a.Send("PUT /v1/connections/shop", `{"kind":"postgres","url":"postgres://u:p@db/x","tables":[{"table":"sale"}]}`).Text("field"))
	a.OK("PUT /v1/secrets/db", `{"value":"`+a.source.URLFor(a.name, a.name)+`?sslmode=require"}`)
	require.Contains(t, a.problems(definition("sale"))[0], "TLS")
	a.OK("PUT /v1/secrets/db", `{"value":"`+a.source.URLFor(a.name, a.name)+`?passfile=/etc/passwords"}`)
	require.Contains(t, a.problems(definition("sale"))[0], "passfile is not supported")

	a.OK("PUT /v1/secrets/db", `{"value":"`+a.source.URLFor(a.name, a.name)+`"}`)
	a.Config.AllowNetwork = nil
	a.Restart()
	require.Contains(t, a.problems(definition("sale"))[0], "--allow-network")
}

func TestALongPauseIsAnIncidentAndAnotherDatabaseFreesTheFirst(t *testing.T) {
	a := newApp(t, sales)
	a.DetectIncidents()
	a.connect("sale")
	a.OK("POST /v1/connections/shop/pause", "")
	a.Clock.Advance(2 * time.Hour)
	a.until(func() string {
		a.After(6 * time.Second)
		return a.Get("/v1/incidents").Text("items.0.kind")
	}, "connection_lagging")
	a.OK("POST /v1/connections/shop/resume", "")

	a.exec(a.source.URL(), "CREATE DATABASE "+a.name+"_2 OWNER "+a.name)
	a.exec(a.source.URLFor(a.name, a.name+"_2"), sales+`INSERT INTO sale VALUES (2)`)
	a.OK("PUT /v1/secrets/db", `{"value":"`+a.source.URLFor(a.name, a.name+"_2")+`"}`)
	a.has("sale/2", `{"id":2,"status":null}`)
	a.until(func() string { return a.text(`SELECT count(*)` + ownSlots) }, "0")
}

func TestAMistypedTableOrColumnIsNamedWithTheNearest(t *testing.T) {
	a := newApp(t, sales+`CREATE SCHEMA crm; CREATE TABLE crm.client (id int PRIMARY KEY)`)
	for table, want := range map[string]string{
		"sales": "Did you mean public.sale?", "Sale": "Did you mean public.sale?", "client": "Did you mean crm.client?", "invoice": "Names are case-sensitive.",
		`{"table":"sale","exclude":["staus"]}`: `Did you mean "status"?`,
	} {
		require.Contains(t, a.OK("POST /v1/connections/shop/check", definition(table)).Text("problems.0.message"), want)
	}
}

func TestAPausedConnectionShowsTheLogThatItsDatabaseKeeps(t *testing.T) {
	a := newApp(t, sales)
	a.connect("sale")
	version := "PostgreSQL " + a.text(`split_part(current_setting('server_version'), ' ', 1)`)
	require.Equal(t, version, a.shown().Text("server"))
	kept := a.shown().Get("lag.bytes").Int()

	a.OK("POST /v1/connections/shop/pause", "")
	a.sql(`INSERT INTO sale SELECT n, repeat('x', 1000) FROM generate_series(1, 1100) n`)

	a.until(func() string { return fmt.Sprint(a.shown().Get("lag.bytes").Int() > kept+1<<20) }, "true")
	require.Equal(t, []string{"paused", version}, a.shown().Texts("[status,server]"))
}
