package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/http/client"
)

const timeRules = `
workflows:
  refund:
    steps: [{id: ask, kind: approval, message: "Refund\n{{ input }}?", timeout: 1d}]
triggers:
  remind: {workflow: refund, kind: date, connection: shop, type: sale, field: due, offset: -1d}
  third: {workflow: refund, kind: activity, connection: shop, type: sale, count: {at_least: 9, within: 1d}}
`

func TestCommandsShowTimersAndCounts(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()
	s.apply(timeRules)
	write := func(record string) int64 {
		_, err := s.api.Put(t.Context(), sale(1), client.JSON(record))
		require.NoError(t, err)
		return s.settle()
	}
	first := write(`{"due":"2099-03-10"}`)
	write(`{"due":"2099-03-20"}`)
	require.Regexp(t, `2099-03-1\d .* timer +refund +remind +shop/sale/1\n`, s.ok("upcoming", "--record", "shop/sale/1"))
	write(`{}`)

	require.Empty(t, s.ok("upcoming", "--json"))
	timeline := s.ok("timeline", "shop/sale/1")
	require.Regexp(t, `scheduled +due 2099-03-1\d [\d:]+, moved from 2099-03-0`, timeline)
	require.Regexp(t, `skipped +called off the timer for 2099-03-1\d .* date_cleared`, timeline)
	require.Regexp(t, `counted +That makes 3 of 9`, timeline)
	require.Regexp(t, `has not fired yet .*\n +wait +timer +it is due at 2099-03-09`, s.ok("explain", "shop/sale/1", "--trigger", "remind", "--as-of", fmt.Sprint(first)))
	require.Contains(t, s.ok("explain", "shop/sale/1", "--trigger", "remind"), "did not fire (date_cleared)")
	require.Equal(t, 1, strings.Count(s.ok("explain", "shop/sale/1", "--trigger", "remind", "--as-of", fmt.Sprint(first), "--json"), `{"activity":`))
	s.fails(exit.Usage, "explain", "01a2b3c4-0000-7000-8000-10000000002a", "--as-of", "1h")
	require.Contains(t, s.ok("backtest", "third"), ", 3 counted.")
	require.Contains(t, s.ok("backtest", "remind"), "0 timers due: 0 runs")
}

func TestCommandsShowWhatCancelIfHasEnded(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()
	s.apply(`{workflows: {chase: {steps: [{id: mail, kind: worker}]}},
		triggers: {unpaid: {workflow: chase, kind: activity, connection: shop, type: sale, on: [created], cancel_if: record.paid}}}`)
	var writes []string
	for _, record := range []string{`{"paid":false}`, `{"paid":true}`} {
		written, err := s.api.Put(t.Context(), sale(1), client.JSON(record))
		require.NoError(t, err)
		writes = append(writes, written.Activity)
		s.settle()
	}

	require.Regexp(t, `trigger:unpaid +cancelled +run \S+ +by activity `+writes[1]+` +cancel_if: .*\n$`, s.ok("timeline", "shop/sale/1"))
	require.Regexp(t, `(?s)unpaid fired .*stop +cancel_if +it was true of the activity `+writes[1], s.ok("explain", writes[0], "--trigger", "unpaid"))
	require.Regexp(t, `pass +cancel_if +it was true of this write, so the trigger cancelled .*record.paid`, s.ok("explain", writes[1], "--trigger", "unpaid"))
}

func TestCommandsDecideApprovalsAndShowDelayedRuns(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()
	s.apply(timeRules)
	start := func(input string, when client.StartTime) client.Run {
		run, err := s.api.RunWorkflowLater(t.Context(), "refund", client.JSON(input), when)
		require.NoError(t, err)
		return run
	}
	yes, no := start("1", client.StartTime{}), start("2", client.StartTime{})
	later, at := start("3", client.StartTime{Delay: 90 * time.Minute}), time.Now().AddDate(0, 1, 0).Truncate(time.Second)
	require.WithinDuration(t, later.CreatedAt.Add(90*time.Minute), later.HeldUntil, time.Second)
	require.True(t, at.Equal(start("4", client.StartTime{At: at}).HeldUntil))
	eventually(t, "two approvals", func() bool { return strings.Count(s.ok("approvals", "--json"), "\n") == 2 })

	require.Regexp(t, `refund +ask +Refund 1\?\n$`, s.ok("approvals", "-n", "1"))
	require.Regexp(t, `(?s)awaiting_approval at ask: until .* Refund 1\?.*delayed until`, s.ok("runs"))
	require.Regexp(t, `(?s)Begins +20`, s.ok("runs", later.ID))
	require.Regexp(t, `(?s)delayed .*approval .*step ask`, s.ok("upcoming"))
	s.fails(exit.Refused, "approve", yes.ID, "--step", "other")
	require.Contains(t, s.ok("approve", yes.ID, "--comment", "Fine"), "Its status is now succeeded.")
	require.Contains(t, s.ok("runs", yes.ID), `"comment":"Fine"`)
	s.fails(exit.Refused, "reject", yes.ID)
	require.Contains(t, s.ok("reject", no.ID, "--json"), `"approved":false`)
}
