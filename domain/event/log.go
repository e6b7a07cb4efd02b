package event

import (
	"time"

	"github.com/onset-engine/onset/domain/data"
)

// ClockJumped records that the database's clock went back, and the log's time with it. The task at the
// next position moves the timers that were set before the jump.
type ClockJumped struct {
	From time.Time `json:"from"` // the log's time before the jump; the event's own time is after it
}

func (*ClockJumped) Type() string { return "clock.jumped" }

// PayloadsErased lists the events whose payloads were erased in the same commit.
type PayloadsErased struct {
	Task      ID         `json:"task,omitzero"` // zero if a request erased them
	Positions []Position `json:"positions"`
}

func (*PayloadsErased) Type() string { return "payloads.blanked" }

// AuditExported records who exported what.
type AuditExported struct {
	Format   string   `json:"format"`
	Payloads bool     `json:"payloads,omitzero"`
	First    Position `json:"first"`
	Last     Position `json:"last"`
	Types    []string `json:"types,omitempty"`
	Actor    string   `json:"actor,omitzero"`
	Trigger  string   `json:"trigger,omitzero"`
	Workflow string   `json:"workflow,omitzero"`
	Record   Key      `json:"record,omitzero"`
	Run      ID       `json:"run,omitzero"`
}

func (*AuditExported) Type() string { return "audit.exported" }

// ReactorAdvanced records how far a reactor had read when it appended.
type ReactorAdvanced struct {
	Reactor string   `json:"reactor"`
	Through Position `json:"through"`
	Part    string   `json:"part,omitzero"` // how much of the next event the reactor has handled
}

func (*ReactorAdvanced) Type() string { return "reactor.advanced" }

// RequestAnswered keeps the result of a request that had an idempotency key.
// Results hold counts and ids, never users' data or secrets.
type RequestAnswered struct {
	Key     Key       `json:"key"`
	Request Key       `json:"request"`
	Result  data.JSON `json:"result"`
}

func (*RequestAnswered) Type() string { return "request.answered" }
