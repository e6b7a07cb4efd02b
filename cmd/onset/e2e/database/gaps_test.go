package database_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/eventstore/pgtest"
	"github.com/onset-engine/onset/eventstore/privatepg"
)

// whilePaused does something while no session uses the slot.
func (a app) whilePaused(do func()) {
	a.t.Helper()
	a.OK("POST /v1/connections/shop/pause", "")
	a.until(func() string { return a.text(`SELECT active` + ownSlots) }, "false")
	do()
	a.OK("POST /v1/connections/shop/resume", "")
}

// confirms waits until the slot has been told of all that the source has written.
func (a app) confirms() {
	a.t.Helper()
	end := a.text(`SELECT pg_logical_emit_message(true, 'test', '')`)
	a.admin(`SELECT pg_logical_emit_message(true, 'test', repeat('x', 300000))`)
	a.until(func() string { return a.text(`SELECT confirmed_flush_lsn >= '` + end + `'` + ownSlots) }, "true")
}

func (a app) hasGap(message string) {
	a.t.Helper()
	require.Contains(a.t, a.becomes("streaming").Get("gaps").Raw, message)
}

func TestAnInvalidatedSlotIsAGapAndIsMadeAgain(t *testing.T) {
	t.Parallel()
	a := appOn(t, ownSource(t, "max_slot_wal_keep_size=0"), sales+`INSERT INTO sale VALUES (1, 'open')`)
	a.onSales("record.status")
	a.connect("sale")
	a.whilePaused(func() {
		a.sql(`UPDATE sale SET status = 'paid'`)
		a.admin(`SELECT pg_switch_wal(); CHECKPOINT`)
		require.Equal(t, "lost", a.text(`SELECT wal_status`+ownSlots))
	})
	a.hasGap("invalidated")
	a.sql(`UPDATE sale SET status = 'sent'`)
	a.has("sale/1", `{"id":1,"status":"sent"}`)
	a.fired("updated 1 paid", "updated 1 sent")
}

func TestOnsetRestoredBehindItsSlotReadsWhatItMissed(t *testing.T) {
	a := newApp(t, sales+`INSERT INTO sale VALUES (1, 'open')`)
	a.onSales("record.status")
	a.connect("sale")
	a.Stop()
	tool, err := privatepg.Tool(t.Context(), "", "pg_dump")
	require.NoError(t, err)
	backup, err := exec.CommandContext(t.Context(), tool, "--schema=onset", "--no-owner", "--inserts", a.Config.DatabaseURL).Output()
	require.NoError(t, err)
	a.Start()
	a.sql(`INSERT INTO sale VALUES (2, 'open')`)
	a.confirms()

	a.Stop()
	a.SQL("DROP SCHEMA onset CASCADE;" + regexp.MustCompile(`(?m)^\\(un)?restrict .*`).ReplaceAllString(string(backup), ""))
	a.Start()

	a.has("sale/2", `{"id":2,"status":"open"}`)
	a.hasGap("ahead of what is stored")
	a.fired("created 2 open")
}

func TestASourceRestoredFromACopyOfItsFilesIsReadAgain(t *testing.T) {
	t.Parallel()
	dir, backup := pgtest.Dir(t), filepath.Join(pgtest.Dir(t), "backup")
	source, err := pgtest.StartSource(context.Background(), dir, quick...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, source.Stop()) })
	a := appOn(t, source, sales+`INSERT INTO sale VALUES (1, 'open')`)
	a.onSales("record.status")
	a.connect("sale")
	copyFiles := func(from, to string) {
		require.NoError(t, source.Signal(os.Interrupt))
		<-source.Done()
		require.NoError(t, os.RemoveAll(to))
		require.NoError(t, exec.CommandContext(t.Context(), "cp", "-Rp", from, to).Run())
		require.NoError(t, source.Revive(context.Background()))
	}
	a.whilePaused(func() { copyFiles(filepath.Join(dir, "postgres"), backup) })
	a.sql(`UPDATE sale SET status = 'undone'`)
	a.confirms()
	a.confirms()

	a.whilePaused(func() {
		copyFiles(backup, filepath.Join(dir, "postgres"))
		a.sql(`INSERT INTO sale VALUES (2, 'new')`)
	})

	a.has("sale/2", `{"id":2,"status":"new"}`)
	a.hasGap("log ends before")
	a.fired("updated 1 undone", "updated 1 open", "created 2 new")
}

func TestWhatAPublicationLeftOutForATimeIsReadAgain(t *testing.T) {
	for name, steps := range map[string][2]string{
		"the table":       {`ALTER PUBLICATION given DROP TABLE sale`, `ALTER PUBLICATION given ADD TABLE sale`},
		"the publication": {`DROP PUBLICATION given`, `CREATE PUBLICATION given FOR TABLE sale`},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, sales+`CREATE PUBLICATION given FOR TABLE sale`)
			a.onSales("''")
			a.OK("PUT /v1/connections/shop", strings.Replace(definition("sale"), "{", `{"publication":"given",`, 1))
			a.becomes("streaming")
			a.whilePaused(func() { a.sql(steps[0], `INSERT INTO sale VALUES (1)`, steps[1]) })
			a.has("sale/1", `{"id":1,"status":null}`)
			a.hasGap("missing from the publication")
			a.fired("created 1 ")
		})
	}
}

func TestAnAttachedPartitionBringsItsRows(t *testing.T) {
	a := newApp(t, `CREATE TABLE sale (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE high (id int PRIMARY KEY); INSERT INTO high VALUES (11)`)
	a.onSales("''")
	a.connect("sale")
	a.whilePaused(func() {
		a.sql(`CREATE TABLE low PARTITION OF sale FOR VALUES FROM (0) TO (10)`, `INSERT INTO sale VALUES (1)`)
	})
	a.has("sale/1", `{"id":1}`)
	require.Empty(t, a.shown().Get("gaps").Array(), "a new partition has no earlier rows")

	a.sql(`ALTER TABLE sale ATTACH PARTITION high FOR VALUES FROM (10) TO (20)`)

	a.has("sale/11", `{"id":11}`)
	a.hasGap("attached")
	a.fired("created 1 ", "created 11 ")
}
