package client

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Explanation says why a trigger did or did not fire on an activity.
type Explanation struct {
	Reply          `json:"-"`
	Activity       string   `json:"activity"` // the activity that is explained; empty for a call
	Fired          bool     `json:"fired"`
	Reason         string   `json:"reason"`
	TriggerVersion int      `json:"trigger_version"`
	Checks         []Check  `json:"checks"`
	Entries        []Entry  `json:"entries"` // for an activity: what the trigger stored, replays too
	Runs           []string `json:"runs"`    // for a call: its own runs
	Replay         string   `json:"replay"`  // for a call: the run of its latest replay or rerun
}

// RunsStarted counts the runs that the activity or the call is known to have started, replays included.
func (e Explanation) RunsStarted() (n int) {
	for _, entry := range e.Entries {
		if entry.Status == "executed" {
			n += len(entry.Runs)
		}
	}
	if e.Fired {
		n += len(e.Runs)
	}
	if e.Replay != "" {
		n++
	}
	return n
}

// Check is one test on the way from an activity to a run.
type Check struct {
	Name       string          `json:"check"`
	Passed     bool            `json:"passed"`
	Reason     string          `json:"reason"`
	Detail     string          `json:"detail"`
	Expression string          `json:"expression"`
	Values     map[string]JSON `json:"values"`
	Conditions []JSON          `json:"conditions"`
	Lookups    []Lookup        `json:"lookups"`
}

// Lookup is what an expression asked about other records.
type Lookup struct {
	Of    string `json:"of"`    // a record as connection/type/id, or a question for referrers in words
	Found JSON   `json:"found"` // the record's data, or the references to the referrers
}

// Explain says why a trigger did or did not fire on an activity, or on a call of an API trigger or a form. A call is named by
// the id of one of its runs, and needs no trigger.
func (c *Client) Explain(ctx context.Context, activity, trigger string) (Explanation, error) {
	return call[Explanation](ctx, c, get(pathOf("activities", activity, "explain"), queryOf("trigger", trigger)))
}

// Period is the time from From up to, but not including, To. Either may be unset.
type Period struct {
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

// ReplayChoice says which activities a replay takes.
type ReplayChoice struct {
	Period
	Outcomes      []string `json:"outcomes,omitempty"` // default: the outcomes that led to no run
	IncludeSilent bool     `json:"include_silent,omitzero"`
	Force         bool     `json:"force,omitzero"` // fire even if the trigger's unique key has already fired
	DryRun        bool     `json:"dry_run,omitzero"`
	Rate          float64  `json:"rate,omitzero"` // activities a second
}

// Replay starts a task in which a trigger evaluates past activities or calls again, and returns the task's id.
func (c *Client) Replay(ctx context.Context, trigger string, choice ReplayChoice) (string, error) {
	return startChecked(ctx, c, pathOf("triggers", trigger, "replay"), choice)
}

// ReplayActivity is Replay for one activity, or for the call that a run belongs to.
func (c *Client) ReplayActivity(ctx context.Context, activity, trigger string, force bool) (string, error) {
	return c.start(ctx, post(pathOf("activities", activity, "replay"), singleReplay{Trigger: trigger, Force: force}))
}

// RehearseReplay is the dry run of ReplayActivity. Its task only counts.
func (c *Client) RehearseReplay(ctx context.Context, activity, trigger string, force bool) (string, error) {
	return c.start(ctx, post(pathOf("activities", activity, "replay"), singleReplay{Trigger: trigger, Force: force, DryRun: true}))
}

type singleReplay struct {
	Trigger string `json:"trigger"`
	Force   bool   `json:"force,omitzero"`
	DryRun  bool   `json:"dry_run,omitzero"`
}

// Backtest asks what a trigger would have decided about past activities.
type Backtest struct {
	Period
	Candidate     JSON   `json:"trigger,omitzero"` // a whole trigger, or a merge patch of the saved one
	IncludeSilent bool   `json:"include_silent,omitzero"`
	Off           bool   `json:"off,omitzero"`    // try the trigger switched off, so that all that fired is lost
	Cursor        string `json:"cursor,omitzero"` // the Next of the report before
}

// BacktestReport is the result of a backtest. Runs counts runs, and the other numbers count activities. For a
// trigger with timers they count the timers that would have come due.
type BacktestReport struct {
	Reply       `json:"-"`
	Unit        string           `json:"unit"` // what every number except Runs counts: activity, call or timer
	Activities  int              `json:"activities"`
	Runs        int              `json:"runs"`
	Discarded   int              `json:"discarded"`
	Requeued    int              `json:"requeued"`
	Errored     int              `json:"errored"`
	Skipped     int              `json:"skipped"`
	Counted     int              `json:"counted"`    // added to a count without completing it
	CalledOff   int              `json:"called_off"` // timers that a change would have called off or moved
	NotSelected int              `json:"not_selected"`
	Gained      int              `json:"gained"`
	Lost        int              `json:"lost"`
	Silent      int              `json:"silent"`
	Erased      int              `json:"erased"`
	Samples     []BacktestSample `json:"samples"` // what was gained and lost, and then ten of each other result
	Next        string           `json:"next"`    // set if more was gained and lost than one report lists
}

// BacktestSample is one activity of a report.
type BacktestSample struct {
	Activity string    `json:"activity"` // for a call, the id of its first run
	Record   Reference `json:"record"`   // empty for a call
	At       time.Time `json:"at"`
	Status   string    `json:"status"`
	Reason   string    `json:"reason"`
	Actual   string    `json:"actual"`
	Change   string    `json:"change"` // gained, lost or empty
}

// Backtest evaluates past activities and reports the decisions. It starts no run and changes nothing.
func (c *Client) Backtest(ctx context.Context, trigger string, b Backtest) (BacktestReport, error) {
	body, err := json.Marshal(b)
	if err != nil {
		return BacktestReport{}, err
	}
	return call[BacktestReport](ctx, c, request{method: http.MethodPost, path: pathOf("triggers", trigger, "backtest"), body: body, keyless: true})
}

// TriggerAccess is how a trigger is reached from outside.
type TriggerAccess struct {
	URL   string `json:"url,omitzero"`
	Token string `json:"token,omitzero"` // empty for a public form, whose URL is its credential
}

// RenewToken replaces an API trigger's token, or a public form's link. The earlier one stops working at once, and the new token
// cannot be read again later. The name connections/NAME stands for a webhook connection, as it does in Applied.NeedsToken.
func (c *Client) RenewToken(ctx context.Context, name string) (TriggerAccess, error) {
	path := pathOf("triggers", name, "renew-token")
	if webhook, found := strings.CutPrefix(name, "connections/"); found {
		path = pathOf("connections", webhook, "renew-token")
	}
	r := post(path, struct{}{})
	r.keyless = true // If a reply is lost, its token is lost too, so the repeated request must make another.
	return call[TriggerAccess](ctx, c, r)
}
