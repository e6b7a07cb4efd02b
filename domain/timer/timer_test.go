package timer_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/timer"
)

// lasting returns the rule of an enabled trigger that fires once the field "d" has been true for some time.
func lasting(t *testing.T, d time.Duration) timer.Rule {
	t.Helper()
	conditions, err := rules.CompileConditions(&rules.When{Conditions: []rules.Condition{{Field: "d", Op: "is", Value: data.JSON("true")}}})
	require.NoError(t, err)
	return timer.Rule{Enabled: true, For: d, Conditions: conditions}
}

// change changes the field "d" now. An empty value stands for no record.
func change(before, after string) timer.Change {
	c := timer.Change{Version: with(after), Before: with(before).Data, Selected: true}
	if before == "" {
		c.Before = nil
	}
	if after == "" {
		c.Data = nil
	}
	return c
}

const leftAlone = "left alone"

func followed(r timer.Rule, c timer.Change) string {
	if step, matters := r.Follow(c); matters {
		return said(step)
	}
	return leftAlone
}

func TestWhatAWriteDoesToADuration(t *testing.T) {
	rule := lasting(t, time.Hour)
	for values, want := range map[[2]string]string{
		{"", "true"}: "2031-03-03T13:00:00Z", {"false", "true"}: "2031-03-03T13:00:00Z", {"true", "true"}: leftAlone,
		{"", "false"}: leftAlone, {"true", "false"}: "conditions_no_longer_hold", {"true", ""}: "record_deleted",
	} {
		require.Equal(t, want, followed(rule, change(values[0], values[1])), values)
	}
	for name, hinder := range map[string]func(*timer.Rule, *timer.Change){
		"quiet":        func(_ *timer.Rule, c *timer.Change) { c.Quiet = true },
		"not selected": func(_ *timer.Rule, c *timer.Change) { c.Selected = false },
		"disabled":     func(r *timer.Rule, _ *timer.Change) { r.Enabled = false },
	} {
		r, begins, ends := rule, change("false", "true"), change("true", "false")
		hinder(&r, &begins)
		hinder(&r, &ends)
		require.Equal(t, leftAlone, followed(r, begins), name)
		require.Equal(t, "conditions_no_longer_hold", followed(r, ends), name)
	}
}

func TestWhatAWriteDoesToADate(t *testing.T) {
	const april, justNow = `"2031-04-02"`, `"2031-03-03T11:59:00Z"`
	rule := dated(t, timer.Date{})
	for values, want := range map[[2]string]string{
		{"", april}: "2031-04-02T00:00:00Z", {april, `"2031-05-02"`}: "2031-05-02T00:00:00Z", {april, `"2 April 2031"`}: leftAlone,
		{april, "null"}: "date_cleared", {april, ""}: "record_deleted", {`"soon"`, `"soon"`}: leftAlone,
		{april, justNow}: "2031-03-03T12:00:00Z", {april, `"2031-03-03T11:58:59Z"`}: "date_passed",
	} {
		require.Equal(t, want, followed(rule, change(values[0], values[1])), values)
	}
	imported := change("", justNow)
	imported.Quiet = true
	require.Equal(t, "date_passed", followed(rule, imported))
	rule.Enabled = false
	require.Equal(t, "trigger_disabled", followed(rule, change("null", april)))
}

func TestOnlyTheStampOfTheLastChangeMoves(t *testing.T) {
	require.Equal(t, "2031-03-03T12:10:00Z", followed(dated(t, timer.Date{Field: timer.LastChanged, Offset: "10m"}), change("1", "2")))
	require.Equal(t, leftAlone, followed(dated(t, timer.Date{Field: timer.FirstStored, Offset: "10m"}), change("1", "2")))
}

func TestAnEditMovesATimerAndNeverLosesItsFiring(t *testing.T) {
	anchor := event.NewID(1, now, 7)
	began := timer.Timer{Anchor: anchor, From: now.Add(-30 * time.Hour)}
	require.Equal(t, timer.Step{Anchor: anchor, From: began.From, Due: now.Add(42 * time.Hour)}, lasting(t, 72*time.Hour).Revise(began, with("true"), now))
	require.Equal(t, now, lasting(t, 24*time.Hour).Revise(began, with("true"), now).Due)
	require.Equal(t, "conditions_no_longer_hold", said(lasting(t, time.Hour).Revise(began, with("false"), now)))
	require.Equal(t, "record_deleted", said(lasting(t, time.Hour).Revise(began, timer.Version{}, now)))

	renews, weekBefore := timer.Timer{Anchor: anchor, From: time.Date(2031, 3, 5, 0, 0, 0, 0, time.UTC)}, dated(t, timer.Date{Offset: "-1w"})
	require.Equal(t, timer.Step{Anchor: anchor, From: renews.From, Due: now}, weekBefore.Revise(renews, with(`"2031-03-05"`), now))
	require.Equal(t, "date_passed", said(weekBefore.Revise(renews, with(`"2031-03-06"`), now)), "another date is armed like a new one")
	require.Equal(t, "2031-03-04T00:00:00Z", said(dated(t, timer.Date{Offset: "-1d", Repeat: "yearly"}).Revise(renews, with(`"1990-03-05"`), now)))
}
