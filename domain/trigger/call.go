package trigger

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/content"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/sender"
)

// CallReceived records a call. The payload is the raw body, as a JSON string. A CallDescribed comes directly before it,
// except in format 1, and the call's runs follow at the next positions.
type CallReceived struct{ callRef }

func (*CallReceived) Type() string { return "call.received" }

// CallDescribed holds what else a replay of the call needs. The payload is a callDetails.
type CallDescribed struct{ callRef }

func (*CallDescribed) Type() string { return "call.described" }

type callRef struct {
	Trigger  string `json:"trigger"`
	Workflow string `json:"workflow"`
}

// About names the trigger, and its workflow.
func (f *callRef) About() (workflow, trigger string) { return f.Workflow, f.Trigger }

type callDetails struct {
	Headers  data.JSON `json:"headers,omitzero"`
	Query    data.JSON `json:"query,omitzero"`
	Body     data.JSON `json:"body,omitzero"`      // the parsed body, unless the raw body is its JSON
	Withheld []string  `json:"withheld,omitempty"` // the names of the headers and parameters that were left out
}

// sensitiveName matches the names of headers and URL parameters that tend to hold a credential or a visitor's address.
var sensitiveName = regexp.MustCompile(`(?i)token|secret|passw|signature|hmac|auth|cookie|credential|(api|access|private|subscription|functions).?key|^(key|sig|code)$|forwarded|-ip$`)

// Received returns the events that store a call. They leave out the headers and parameters with sensitive names.
func (h Hook) Received(call sender.Call) []event.Pending {
	var details callDetails
	isSensitive := func(name string) bool {
		sensitive := sensitiveName.MatchString(name) || h.Signature != nil && strings.EqualFold(name, h.Signature.Header)
		if sensitive {
			details.Withheld = append(details.Withheld, name)
		}
		return sensitive
	}
	details.Headers, details.Query = data.Without(call.Headers, isSensitive), data.Without(call.Query, isSensitive)
	if string(call.Body) != call.Raw && !bytes.Equal(call.Body, bodyOf(call.Raw)) {
		details.Body = call.Body
	}
	ref := callRef{h.Name, h.Workflow}
	return []event.Pending{{Data: &CallDescribed{ref}, Payload: data.Encode(details)}, {Data: &CallReceived{ref}, Payload: data.AppendText(nil, call.Raw)}}
}

func bodyOf(raw string) data.JSON {
	body, _ := content.Type{Media: "application/json"}.Value([]byte(raw), nil)
	return body
}

// Recall reads a stored call, given its CallReceived and the event before that. It returns a reason instead if the trigger's
// rules cannot be applied to what is left of the call.
func (h Hook) Recall(before, received event.Event) (sender.Call, reason.Code) {
	details := callDetails{Headers: data.JSON("{}"), Query: data.JSON("{}"), Withheld: []string{"headers", "query"}}
	_, described := before.Data.(*CallDescribed)
	if received.Payload == nil || described && before.Payload == nil {
		return sender.Call{}, reason.DataErased
	} else if described {
		details = data.Stored[callDetails](before.Payload)
	}
	call := sender.Call{Body: details.Body, Headers: details.Headers, Query: details.Query, Raw: data.Parse(received.Payload).Str}
	if call.Body == nil {
		call.Body = bodyOf(call.Raw)
	}
	if call.Body == nil || h.mayRead(details.Withheld) {
		return sender.Call{}, reason.NotStored
	}
	return call, ""
}

// mayRead reports whether the trigger's expressions read a header or a parameter, and mention one of the names.
func (h Hook) mayRead(names []string) bool {
	expressions := strings.ToLower(h.DedupeKey + " " + h.DiscardIf + " " + string(data.Encode(h.Input)))
	if h.flow != nil {
		expressions += strings.ToLower(string(data.Encode(h.flow.FlowControl)))
	}
	mentions := func(name string) bool {
		return regexp.MustCompile(`(^|[^\w.-]|(headers|query)\.)` + regexp.QuoteMeta(strings.ToLower(name)) + `($|[^\w-])`).MatchString(expressions)
	}
	return (strings.Contains(expressions, "headers") || strings.Contains(expressions, "query")) && slices.ContainsFunc(names, mentions)
}
