package sender

import (
	"cmp"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
)

// Handshake answers the challenge with which a sender verifies a URL.
type Handshake struct {
	If    string `json:"if" doc:"A condition in CEL that is true for a challenge. It can read body, headers and query."`
	Reply string `json:"reply" doc:"An expression in CEL that gives the text of the reply"`

	test  *rules.Predicate
	reply *rules.Expression
}

// Compile refuses lookups, because anyone can send a challenge by GET, and must not read records with it.
func (h *Handshake) Compile() error {
	switch {
	case h == nil:
		return nil
	case strings.TrimSpace(h.If) == "":
		return refusal.Field("if", `is required, such as "body.type == 'url_verification'"`)
	case strings.TrimSpace(h.Reply) == "":
		return refusal.Field("reply", `is required, such as "body.challenge"`)
	}
	var test, reply error
	h.test, test = rules.CompilePredicate(rules.InCall, h.If)
	h.reply, reply = rules.Compile(rules.InCall, h.Reply)
	if err := cmp.Or(refusal.Within("if", test), refusal.Within("reply", reply)); err != nil {
		return err
	} else if h.test.Lookups || h.reply.Lookups {
		return refusal.ErrInvalid.Because("cannot look up records, because anyone can ask for a handshake")
	}
	return nil
}

// Answer returns the reply to a call, if the call is a challenge. If the test raises an error, the call is not a challenge.
func (h *Handshake) Answer(call Call, now time.Time) (reply string, isChallenge bool, _ error) {
	if h == nil {
		return "", false, nil
	}
	scope := call.Scope(now, nil)
	if isChallenge, _ = h.test.Holds(scope); !isChallenge {
		return "", false, nil
	}
	value, err := h.reply.Value(scope)
	if err != nil {
		return "", true, refusal.Field("handshake.reply", "%v", err)
	}
	return rules.AsText(value), true, nil
}
