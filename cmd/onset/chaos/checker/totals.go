package checker

import (
	"fmt"
	"io"
)

// Total is something that the checks count, to show what the load covered.
type Total int

const (
	ChangesStored Total = iota
	RunsOpened
	EventsStored
	Requeues
	TimersSet
	LeasesTakenOver
	HeldByConcurrency
	HeldByThrottle
	JoinedAWindow
	RecordsErased
	SentAsChanges
	SentToWebhook
	MergedBlocks
	ClockJumps
)

var totalTexts = [...]string{
	ChangesStored:     "changes",
	RunsOpened:        "runs",
	EventsStored:      "events",
	Requeues:          "requeues",
	TimersSet:         "timers set",
	LeasesTakenOver:   "leases taken over",
	HeldByConcurrency: "runs held by a concurrency limit",
	HeldByThrottle:    "runs held by a throttle",
	JoinedAWindow:     "firings debounced behind another",
	RecordsErased:     "records erased",
	SentAsChanges:     "pairs of records sent to POST /v1/changes",
	SentToWebhook:     "pairs of records sent to a webhook connection",
	MergedBlocks:      "merged blocks, among those sampled",
	ClockJumps:        "jumps of the clock in the logs",
}

// Totals count what some logs hold.
type Totals [len(totalTexts)]int

func (t *Totals) Print(w io.Writer) {
	for i, count := range t {
		fmt.Fprintf(w, "%9d %s\n", count, totalTexts[i])
	}
	fmt.Fprintln(w)
}
