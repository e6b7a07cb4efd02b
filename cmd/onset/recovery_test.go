package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/datadir"
	"github.com/onset-engine/onset/cmd/onset/engine"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/privatepg"
	"github.com/onset-engine/onset/http/client"
)

func TestAKillDuringALoadLosesNoAnsweredWriteAndRepeatsNoRun(t *testing.T) {
	t.Parallel()
	s := newPrivateSite(t).serve()
	s.apply(invoicing)
	var next, completions atomic.Int64
	var answered, completed sync.Map
	var load sync.WaitGroup
	for range 8 {
		load.Go(func() {
			for n := int(next.Add(1)); n < 1900; n = int(next.Add(1)) {
				if _, err := s.api.Put(t.Context(), sale(n), client.JSON(fmt.Sprintf(`{"n":%d}`, n))); err != nil {
					return
				}
				answered.Store(n, true)
			}
		})
	}
	load.Go(func() {
		for {
			steps, err := s.api.Claim(t.Context(), client.Claim{Queue: "invoice", Wait: time.Second, Lease: time.Second})
			for _, step := range steps {
				if lost, err := s.api.Complete(t.Context(), []client.Result{{Lease: step.Lease, Status: "succeeded"}}); err == nil && len(lost) == 0 {
					completed.Store(int(data.Parse(step.Record).Get("n").Int()), true)
					completions.Add(1)
				}
			}
			if err != nil {
				return
			}
		}
	})
	eventually(t, "the load", func() bool { return next.Load() > 300 && completions.Load() > 5 })
	s.server.signal(syscall.SIGKILL)
	load.Wait()

	s.serve()
	eventually(t, "every run to end", func() bool {
		for _, n := range s.work() {
			_, repeated := completed.LoadOrStore(n, true)
			require.False(t, repeated, "sale %d", n)
		}
		return len(s.runs("running"))+len(s.runs("queued")) == 0
	})
	runsOf := map[string]int{}
	for _, run := range s.runs("") {
		runsOf[run.Cause.Record.ID]++
	}
	records, err := client.Collect(s.api.Records(t.Context(), sale(0).RecordType), 0)
	require.NoError(t, err)
	require.Len(t, s.runs("succeeded"), len(records))
	require.Len(t, runsOf, len(records))
	for n := range answered.Range {
		require.Equal(t, 1, runsOf[fmt.Sprint(n)], "sale %d", n)
	}
	s.ok("projections", "verify")
}

// withPendingWork has five sales done and two waiting.
func withPendingWork(s *site) *site {
	s.serve().apply(invoicing)
	s.sell(1, 2, 3, 4, 5)
	require.Len(s.t, s.work(), 5)
	s.sell(6, 7)
	return s
}

func requireGoesOn(s *site) {
	s.t.Helper()
	s.sell(8)
	require.ElementsMatch(s.t, []int{6, 7, 8}, s.work())
	require.Len(s.t, s.runs(""), 8)
	s.ok("projections", "verify")
}

const emptyDerivedTables = `
DO $$ BEGIN
    EXECUTE (SELECT 'TRUNCATE ' || string_agg(format('onset.%I', tablename), ', ') FROM pg_tables
             WHERE schemaname = 'onset' AND tablename NOT IN ('blocks', 'secrets', 'migrations'));
END $$`

func TestARebuildBringsBackEveryDerivedTable(t *testing.T) {
	t.Parallel()
	s := withPendingWork(newSite(t))
	timeline, configuration := s.ok("timeline", "shop/sale/6", "--json"), s.ok("export")
	s.stop()
	s.sql(emptyDerivedTables)

	s.fails(exit.Unverified, s.offline("projections", "verify")...)
	require.Regexp(t, `(?m)^0 +configuration .*repaired`, s.ok(s.offline("projections", "rebuild", "--all")...))
	require.NotContains(t, s.ok(s.offline("projections", "rebuild", "--all")...), "repaired")

	s.serve()
	require.Equal(t, timeline, s.ok("timeline", "shop/sale/6", "--json"))
	require.Equal(t, configuration, s.ok("export"))
	requireGoesOn(s)
}

func TestVerifyNamesADifferenceThatOnlyAFinishedRebuildMends(t *testing.T) {
	t.Parallel()
	s := withPendingWork(newSite(t))
	s.settle()
	s.sql(`DELETE FROM onset.records WHERE created = (SELECT min(created) FROM onset.records)`)
	difference := s.fails(exit.Unverified, "projections", "verify")
	require.Contains(t, difference, "records in workspace 1 is not what the log gives")

	// With the table's writes held up, the rebuild is caught in the middle of its repair.
	blocker, watcher := s.connectSQL(), s.connectSQL()
	_, err := blocker.Exec(t.Context(), `BEGIN; LOCK onset.records IN SHARE MODE`)
	require.NoError(t, err)
	rebuild := s.start(s.offline("projections", "rebuild", "records")...)
	eventually(t, "the repair", func() (waits bool) {
		require.NoError(t, watcher.QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE $1 = ANY (pg_blocking_pids(pid)))`, int32(blocker.PgConn().PID())).Scan(&waits))
		return waits
	})
	rebuild.signal(syscall.SIGKILL)
	require.NoError(t, blocker.Close(t.Context()))
	require.Equal(t, difference, s.fails(exit.Unverified, "projections", "verify"), "the live data is as it was")

	s.fails(exit.Usage, "projections", "rebuild")
	s.fails(exit.NotFound, "projections", "rebuild", "timelines")
	require.Contains(t, s.ok("projections", "rebuild", "records"), "repaired")
	require.Contains(t, s.ok("projections", "list"), "timeline")
	requireGoesOn(s)
}

func copySecretKey(from, to *site) {
	key, err := os.ReadFile(filepath.Join(from.dir, datadir.SecretKeyFile))
	require.NoError(from.t, err)
	require.NoError(from.t, os.WriteFile(filepath.Join(to.dir, datadir.SecretKeyFile), key, 0o600))
}

func TestARestoredBackupGoesOnWithExactlyThePendingWork(t *testing.T) {
	t.Parallel()
	old, fresh := withPendingWork(newPrivateSite(t)), newPrivateSite(t)
	old.apply(referringSales)
	old.ok("import", "shop/sale", old.file("indexed.csv", "id,client\n900,c7\n"), "--no-triggers")
	file := filepath.Join(t.TempDir(), "onset.dump")
	backup := old.start(old.offline("backup", file)...)
	backup.succeeds()
	require.Contains(t, backup.output(), filepath.Join(old.dir, datadir.SecretKeyFile))
	info, err := os.Stat(file)
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode().Perm())
	require.Contains(t, old.fails(exit.Refused, old.offline("restore", file)...), "a server is running")
	old.stop()

	require.Contains(t, fresh.fails(exit.Refused, fresh.offline("restore", fresh.file("notes.txt", "no dump"))...), "not a file that onset backup wrote")
	fresh.ok(fresh.offline("restore", file)...)
	require.Contains(t, fresh.fails(exit.Denied, fresh.serveArgs()...), "the secret key is not the one")
	copySecretKey(old, fresh)
	requireGoesOn(fresh.serve())
	require.Equal(t, "shop/sale/900\tclient\n", fresh.ok("search", "c7"))
}

func TestABackupOfFormat1RestoresIntoAMigratedDatabase(t *testing.T) {
	t.Parallel()
	old, fresh := newSite(t), newSite(t)
	packed, err := os.Open("e2e/property/testdata/format-1.json.gz")
	require.NoError(t, err)
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	require.NoError(t, err)
	sample, err := io.ReadAll(unpacked)
	require.NoError(t, err)
	old.sql(data.Parse(sample).Get("Dump").Str)
	dump := fresh.file("format-1.dump", old.ok(old.offline("backup", "-")...))
	store, err := engine.OpenStore(t.Context(), fresh.connectSQL().Config().ConnString(), eventstore.DatabaseClock{}, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	store.Close()

	fresh.ok(fresh.offline("restore", dump)...)

	var events, converted int
	require.NoError(t, old.connectSQL().QueryRow(t.Context(), `SELECT count(*) FROM onset.events`).Scan(&events))
	require.NoError(t, fresh.connectSQL().QueryRow(t.Context(), `SELECT sum(last - first + 1) FROM onset.blocks`).Scan(&converted))
	require.GreaterOrEqual(t, converted, events, "the restore adds the ends of sessions")
	fresh.ok(fresh.offline("projections", "verify")...)
}

func TestARestoreEndsSessionsAndSaysWhatIsBack(t *testing.T) {
	t.Parallel()
	old, fresh := newSite(t).serve(), newSite(t)
	owner := func(s *site) enginetest.Client { return enginetest.Client{T: t, URL: s.url, Key: ownerKey} }
	const credentials = `"name":"ann","password":"a long password"`
	owner(old).OK("POST /v1/members", `{"role":"viewer",`+credentials+`}`)
	session := owner(old).OK("POST /v1/sessions", "{"+credentials+"}").Text("token")
	link := owner(old).OK("POST /v1/sign-in-links", `{"name":"ann"}`).Text("url")
	link = "GET " + strings.TrimPrefix(link, old.url)
	owner(old).OK(link, "")
	dump := fresh.file("whole", old.ok(old.offline("backup", "-")...))

	restore := fresh.start(fresh.offline("restore", dump)...)
	restore.succeeds()

	require.Regexp(t, `(?s)session and sign-in link has ended.*revoked after the backup are back.*erased after the backup is back`, restore.output())
	copySecretKey(old, fresh)
	restored := owner(fresh.serve())
	restored.With(session).Refused(401, "unauthenticated", "GET /v1/me", "")
	require.Equal(t, 404, restored.Send(link, "").Status)
	require.Empty(t, restored.Get("/v1/sessions").Texts("items"))
	restored.OK("POST /v1/sessions", "{"+credentials+"}")
	fresh.ok("projections", "verify")
}

func TestEraseWaitsForADeletedWorkspace(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()
	owner := enginetest.Client{T: t, URL: s.url, Key: ownerKey}
	owner.With(owner.OK("POST /v1/workspaces", `{"name":"other"}`).Text("key")).Put("shop/sale/1", `{}`)
	require.Contains(t, s.fails(exit.Refused, "erase", "--workspace", "other"), "erase=true")
	s.fails(exit.Usage, "erase", "--workspace", "other", "--dry-run")
	owner.OK("DELETE /v1/workspaces/other", "")

	require.Contains(t, s.ok("erase", "--workspace", "other"), "Erased the data of 2 events.")
}

func TestARestoreIsWholeOrNothingAndReplacesNoLog(t *testing.T) {
	t.Parallel()
	old, fresh := withPendingWork(newSite(t)), newSite(t)
	dump := old.ok(old.offline("backup", "-")...)
	require.Contains(t, old.fails(exit.Refused, old.offline("restore", old.file("whole", dump))...), "holds an Onset log already")

	require.Contains(t, fresh.fails(exit.Failed, fresh.offline("restore", fresh.file("cut", dump[:len(dump)-200]))...), "nothing was restored")
	require.Contains(t, fresh.fails(exit.NotFound, fresh.offline("keys", "create")...), "holds no Onset log")
	fresh.sql(`CREATE SCHEMA onset`)
	fresh.ok(fresh.offline("restore", fresh.file("whole", dump))...)
	copySecretKey(old, fresh)
	requireGoesOn(fresh.serve())
}

func TestAPlainDumpGoesOnInAFreshCluster(t *testing.T) {
	t.Parallel()
	old, fresh := withPendingWork(newSite(t)), newPrivateSite(t)
	tool := func(name string, args ...string) string {
		path, err := privatepg.Tool(t.Context(), "", name)
		require.NoError(t, err)
		return old.launch(path, args...).succeeds()
	}
	dump := old.file("dump.sql", tool("pg_dump", "--no-owner", old.database))
	cluster, err := privatepg.Start(t.Context(), fresh.dir, privatepg.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cluster.Stop()) })
	tool("psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", dump, cluster.URL())

	fresh.database = cluster.URL()
	copySecretKey(old, fresh)
	requireGoesOn(fresh.serve())
}

func TestKeysCreateRecoversAnOwner(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()
	s.stop()
	require.Contains(t, s.with("ONSET_SECRET_KEY=not-the-key-it-was-set-up-with").fails(exit.Denied, s.serveArgs()...), "the secret key is not the one")
	s.fails(exit.NotFound, s.offline("keys", "create", "--workspace", "other")...)
	recovered := strings.TrimSpace(s.ok(s.offline("keys", "create")...))

	owner := s.serve().with("ONSET_API_KEY=" + recovered)
	owner.ok("keys", "create", "--role", "owner")
	viewer := s.with("ONSET_API_KEY=" + strings.TrimSpace(owner.ok("keys", "create", "--role", "viewer")))
	viewer.ok("runs")
	viewer.fails(exit.Denied, "keys", "create", "--role", "viewer")
}
