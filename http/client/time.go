package client

import (
	"context"
	"iter"
	"time"
)

// Upcoming is something that is due at a known time.
type Upcoming struct {
	Reply    `json:"-"`
	Kind     string     `json:"kind"` // timer, schedule, delayed, sleep, wait or approval
	At       time.Time  `json:"at"`
	Workflow string     `json:"workflow"`
	Trigger  string     `json:"trigger"`
	Member   string     `json:"member"`
	Record   *Reference `json:"record"`
	Activity string     `json:"activity"` // the write that set a timer
	Run      string     `json:"run"`
	Step     string     `json:"step"`
}

// UpcomingFilter narrows a list of what is due. An empty field matches everything.
type UpcomingFilter struct {
	Trigger string
	Record  string // connection/type/id
}

// Upcoming lists what is due, soonest first.
func (c *Client) Upcoming(ctx context.Context, f UpcomingFilter) iter.Seq2[Upcoming, error] {
	return list[Upcoming](ctx, c, pathOf("upcoming"), "trigger", f.Trigger, "record", f.Record)
}

// Approvals has the calls that list and decide approvals.
type Approvals struct{ client *Client }

// ApprovalsOf returns the calls about the approvals of a client's workspace.
func ApprovalsOf(c *Client) Approvals { return Approvals{c} }

// Approval is an approval step that a run waits at.
type Approval struct {
	Reply    `json:"-"`
	Run      string     `json:"run"`
	Workflow string     `json:"workflow"`
	Step     string     `json:"step"`
	Message  string     `json:"message"`
	Record   *Reference `json:"record"` // the record that caused the run, if any
	Roles    []string   `json:"roles"`  // the roles that may decide
	AskedAt  time.Time  `json:"asked_at"`
	Until    time.Time  `json:"until"` // when it times out; zero if it never does
	Test     bool       `json:"test"`
}

// List lists the open approvals, those that time out soonest first.
func (c Approvals) List(ctx context.Context) iter.Seq2[Approval, error] {
	return list[Approval](ctx, c.client, pathOf("approvals"))
}

// Decision is what goes with an approval or a rejection. Both fields are optional.
type Decision struct {
	Comment string `json:"comment,omitzero"`
	Step    string `json:"step,omitzero"` // if the run waits at another step, nothing is decided
}

// Decided is the result of a decision.
type Decided struct {
	Reply    `json:"-"`
	Run      string `json:"run"`
	Step     string `json:"step"`
	Approved bool   `json:"approved"`
	Status   string `json:"status"` // the run's status after the decision
}

// Approve approves the step that a run waits at. If it has been decided, the error has the code not_awaiting_approval.
func (c Approvals) Approve(ctx context.Context, run string, d Decision) (Decided, error) {
	return call[Decided](ctx, c.client, post(pathOf("runs", run, "approve"), d))
}

// Reject is like Approve, but rejects the step.
func (c Approvals) Reject(ctx context.Context, run string, d Decision) (Decided, error) {
	return call[Decided](ctx, c.client, post(pathOf("runs", run, "reject"), d))
}

// ExplainRecord says where a trigger stood with a record at a moment, which is an RFC 3339 time, a log position, or "" for now.
// For a trigger with timers it explains the record's timer, and for any other the record's latest activity.
func (c *Client) ExplainRecord(ctx context.Context, ref Reference, trigger, moment string) (Explanation, error) {
	return call[Explanation](ctx, c, get(recordPath(ref, "explain"), queryOf("trigger", trigger, "as_of", moment)))
}
