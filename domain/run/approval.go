package run

import (
	"crypto/subtle"
	"encoding/base64"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/workflow"
)

// Refusals of approvals.
var (
	ErrNotAwaitingApproval = refusal.New(refusal.Conflict, "not_awaiting_approval")
	ErrUnknownApproval     = refusal.New(refusal.NotFound, "unknown_approval")
)

// AwaitsApproval reports whether a decision can be made on the run now. It is false from the moment of the timeout,
// even if the timeout has not been recorded yet.
func (s State) AwaitsApproval(now time.Time) bool {
	return s.Queue == workflow.ApprovalQueue && now.Before(s.Due)
}

// Decide ends the run's approval step.
func (s State) Decide(v *workflow.Version, verdict workflow.Verdict) event.Pending {
	result := Result{Output: data.Encode(verdict)}
	switch {
	case verdict.Approved || v.Step(s.Step).Action.(*workflow.ApprovalStep).Continue:
		return s.Succeed(v, result)
	case verdict.TimedOut:
		return s.Finish(Skipped, reason.ApprovalTimedOut, result)
	}
	return s.Finish(Skipped, reason.Rejected, result)
}

// ApprovalPath is followed by the token of an ApprovalLink.
const ApprovalPath = "/approve/"

// ApprovalLink lets anyone who has it decide on one approval step of one run. A keyed hash makes it unguessable, so it
// is stored nowhere.
type ApprovalLink struct {
	Run  event.ID
	Step string
}

// Token encodes the link.
func (l ApprovalLink) Token(h event.Hasher) string {
	proof := h.Key("approval", string(l.Run[:]), l.Step)
	return base64.RawURLEncoding.EncodeToString(slices.Concat(proof[:], l.Run[:], []byte(l.Step)))
}

// ParseApprovalLink reads a token. It refuses one that this installation did not make.
func ParseApprovalLink(h event.Hasher, token string) (ApprovalLink, error) {
	const head = len(event.Key{}) + len(event.ID{})
	if raw, _ := base64.RawURLEncoding.DecodeString(token); len(raw) > head {
		l := ApprovalLink{event.ID(raw[len(event.Key{}):head]), string(raw[head:])}
		if subtle.ConstantTimeCompare([]byte(token), []byte(l.Token(h))) == 1 {
			return l, nil
		}
	}
	return ApprovalLink{}, ErrUnknownApproval.Because("This link is not valid. Check that it was copied whole.")
}
