package checker

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/event"
)

func TestTheRecordNoticesALeaseOrAnIDThatChangesHands(t *testing.T) {
	r := NewObservations()

	r.Handed(7, 1, 1, "sale", time.Time{})
	r.Handed(7, 1, 1, "sale", time.Time{})
	r.Delivered(1, "first", false)
	r.Delivered(1, "second", true)
	r.Delivered(2, "second", true)

	found, _, err := Check(r, strings.NewReader(""))
	require.NoError(t, err)
	for _, how := range []string{"handed out twice", "under the ids first and second", "under one id", "is not in the log"} {
		requireBroken(t, found, LeasesExclusive, how)
	}
}

func TestTheCheckerSeesATimerThatFiresEarlyOrTwice(t *testing.T) {
	var h history
	fired := fmt.Sprintf(`"trigger":"invoice","cause":{"activity":"%s"}`, h.add(0, "record.created", `"type":"invoice"`, `{"data":{"n":7}}`))
	h.add(TimerPeriod-time.Millisecond, "run.queued", fired, "null")
	h.add(TimerPeriod, "run.queued", fired, "null")
	r := NewObservations()
	r.Expect(Firing{Trigger: "invoice", Number: 7}, 0)

	found, _, err := Check(r, strings.NewReader(h.String()))

	require.NoError(t, err)
	require.Equal(t, 1, found[NeverEarly].count)
	requireBroken(t, found, NeverEarly, "position 2 is 1ms early")
	requireBroken(t, found, RunsOnce, "at position 3, is doubled")
}

func requireBroken(t *testing.T, f Findings, p Promise, how string) {
	t.Helper()
	require.Contains(t, strings.Join(f[p].Samples, "\n"), how, f.String())
}

// history writes the lines of an export.
type history struct {
	strings.Builder
	position event.Position
}

var start = time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)

// add appends an event, and returns its id.
func (h *history) add(after time.Duration, kind, facts, payload string) event.ID {
	h.position++
	fmt.Fprintf(h, `{"position":%d,"at":%q,"type":%q,"facts":{%s},"payload":%s}`+"\n", h.position, start.Add(after).Format(time.RFC3339Nano), kind, facts, payload)
	return event.NewID(1, start, h.position)
}

// held appends a change with the key 1 and its held run, and returns the facts that name the run.
func (h *history) held(after time.Duration, trigger string, number int) string {
	activity := h.add(after, "record.created", `"type":"`+trigger+`"`, fmt.Sprintf(`{"data":{"n":%d,"key":1}}`, number))
	return fmt.Sprintf(`"run":"%s"`, h.add(after, "run.queued", fmt.Sprintf(`"trigger":%q,"hold":"held","cause":{"activity":"%s"}`, trigger, activity), "null"))
}

func (h *history) check(t *testing.T) Findings {
	found, _, err := Check(NewObservations(), strings.NewReader(h.String()))
	require.NoError(t, err)
	return found
}

func TestTheCheckerSeesARunThatOvertakesAndOneThatIsLeftBehind(t *testing.T) {
	var h history
	h.held(0, Serialized, 1)
	h.add(0, "run.released", h.held(0, Serialized, 2), "null")

	requireBroken(t, h.check(t), LimitsKept, "run 4 overtook run 2")
	requireBroken(t, h.check(t), LimitsKept, "run 2 of ticket never passed")
}

func TestTheCheckerSeesADebounceWindowThatClosesEarly(t *testing.T) {
	var early, split, right history
	early.add(FlowPeriod-time.Millisecond, "run.gathered", early.held(0, Debounced, 1), "[1]")
	first := split.held(0, Debounced, 1)
	split.held(FlowPeriod-time.Millisecond, Debounced, 2)
	split.add(FlowPeriod, "run.gathered", first, "[1]")
	right.held(0, Debounced, 1)
	right.add(FlowPeriod, "run.gathered", right.held(0, Debounced, 2), "[1,2]")

	requireBroken(t, early.check(t), LimitsKept, "closed before its key had been quiet")
	requireBroken(t, split.check(t), LimitsKept, "closed before its key had been quiet")
	require.Zero(t, right.check(t)[LimitsKept].count)
}

func TestASleepMustLastAsLongWhenTheClockJumpsBack(t *testing.T) {
	for slept, early := range map[time.Duration]int{TimerPeriod: 0, TimerPeriod / 2: 1} {
		var h history
		run := fmt.Sprintf(`"workflow":"pause","run":"%s"`, h.add(time.Hour, "run.queued", "", "null"))
		h.add(time.Hour, "step.waiting", fmt.Sprintf(`%s,"until":%q`, run, start.Add(time.Hour+TimerPeriod).Format(time.RFC3339)), "null")
		h.add(0, "clock.jumped", fmt.Sprintf(`"from":%q`, start.Add(time.Hour).Format(time.RFC3339)), "null")
		h.add(slept, "step.finished", run, "null")

		require.Equal(t, early, h.check(t)[NeverEarly].count)
	}
}
