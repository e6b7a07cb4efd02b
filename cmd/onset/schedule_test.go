package main

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

func TestThreeProcessesWithOneKilledMidSlotGiveOneRunASlot(t *testing.T) {
	t.Parallel()
	const schedules = 3000 // more than one commit ticks
	s := newSite(t)
	nodes := map[int]*site{1: s.serveAs(1), 2: s.peer().serveAs(2), 3: s.peer().serveAs(3)}
	slot := time.Now().UTC().Add(80 * time.Second).Truncate(time.Minute)
	s.apply(dailyAt(slot, schedules))
	trap, log := s.trapAt(s.settle()+2*schedules-100), s.connectSQL()
	require.True(t, time.Now().Before(slot), "the slot came before the schedules were saved")

	time.Sleep(time.Until(slot))
	victim := trap.await()
	committed := ticksOf(t, log, slot)
	nodes[victim].server.signal(syscall.SIGKILL)
	delete(nodes, victim)
	trap.open()

	require.Positive(t, committed.Ticks)
	require.Less(t, committed.Ticks, schedules)
	require.Equal(t, oneRunEach(committed.Ticks), committed, "a tick commits with its run")
	eventually(t, "the other ticks", func() bool { return ticksOf(t, log, slot).Ticks >= schedules })
	for _, survivor := range nodes {
		survivor.settle()
		survivor.stop()
	}
	require.Equal(t, oneRunEach(schedules), ticksOf(t, log, slot))
	s.ok(s.offline("projections", "verify")...)
}

func TestTheNightlyExampleGoesOnAfterAKill(t *testing.T) {
	t.Parallel()
	const invoices = 5000 // more than two pages
	s := newSite(t).serveAs(1)
	s.ok("apply", "-f", "../../examples/nightly")
	s.ok("import", "billing/invoice", s.file("invoices.csv", overdue(invoices)))
	trap, log := s.trapAt(s.settle()+invoices/2), s.connectSQL()
	s.post("/v1/triggers/nightly/run")

	trap.await()
	committed := remindersOf(t, log)
	s.server.signal(syscall.SIGKILL)
	trap.open()
	s.serve()

	require.Positive(t, committed.Runs)
	require.Less(t, committed.Runs, invoices)
	eventually(t, "the bulk step", func() bool { return len(s.runs("succeeded")) == 1 })
	require.Equal(t, reminderCount{Runs: invoices, Records: invoices}, remindersOf(t, log))
}

// peer is the site as another process has it: the same database and secret key.
func (s *site) peer() *site {
	peer := newPrivateSite(s.t)
	peer.database = s.database
	copySecretKey(s, peer)
	return peer
}

func (s *site) post(path string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.url+path, nil)
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+ownerKey)
	reply, err := s.api.HTTP.Do(request)
	require.NoError(s.t, err)
	require.NoError(s.t, reply.Body.Close())
	require.Less(s.t, reply.StatusCode, 300)
}

func dailyAt(slot time.Time, schedules int) string {
	var yaml strings.Builder
	yaml.WriteString("workflows:\n  digest:\n    steps: [{id: send, kind: worker}]\ntriggers:\n")
	for n := range schedules {
		fmt.Fprintf(&yaml, "  daily-%d: {workflow: digest, kind: schedule, cron: '%d %d * * *'}\n", n, slot.Minute(), slot.Hour())
	}
	return yaml.String()
}

func overdue(invoices int) string {
	var csv strings.Builder
	csv.WriteString("id,status,due\n")
	for n := range invoices {
		fmt.Fprintf(&csv, "%d,open,2020-01-01T00:00:00Z\n", n)
	}
	return csv.String()
}

// tickCount is what the log holds. Paired counts the schedules with a tick that
// follows a queued run of theirs, where both are for the slot.
type tickCount struct{ Ticks, Runs, Paired, Missed int }

func oneRunEach(schedules int) tickCount {
	return tickCount{Ticks: schedules, Runs: schedules, Paired: schedules}
}

const countTicks = `
SELECT count(*) FILTER (WHERE type = 'schedule.ticked'),
       count(*) FILTER (WHERE type IN ('run.queued', 'run.skipped')),
       count(DISTINCT facts ->> 'trigger') FILTER (WHERE type = 'schedule.ticked' AND type_before = 'run.queued'
           AND facts ->> 'trigger' = before ->> 'trigger'
           AND (facts ->> 'slot')::timestamptz = $1 AND (before #>> '{cause,slot}')::timestamptz = $1),
       count(*) FILTER (WHERE type = 'schedule.missed')
FROM (SELECT type, facts::json, lag(type) OVER log AS type_before, lag(facts::json) OVER log AS before
      FROM onset.events WHERE type ~ '^(run|schedule)\.' WINDOW log AS (ORDER BY workspace, position)) events`

func ticksOf(t *testing.T, log *pgx.Conn, slot time.Time) (c tickCount) {
	require.NoError(t, log.QueryRow(t.Context(), countTicks, slot).Scan(&c.Ticks, &c.Runs, &c.Paired, &c.Missed))
	return c
}

type reminderCount struct{ Runs, Records int }

const countReminders = `
SELECT count(*), count(DISTINCT facts::json #>> '{cause,record}')
FROM onset.events WHERE type = 'run.queued' AND facts::json ->> 'workflow' = 'remind'`

func remindersOf(t *testing.T, log *pgx.Conn) (c reminderCount) {
	require.NoError(t, log.QueryRow(t.Context(), countReminders).Scan(&c.Runs, &c.Records))
	return c
}
