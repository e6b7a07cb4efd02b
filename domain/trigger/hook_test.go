package trigger_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
	dt "github.com/onset-engine/onset/domain/domaintest"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/sender"
	"github.com/onset-engine/onset/domain/trigger"
)

func askHook(h *dt.History) trigger.Hook {
	h.T.Helper()
	hook, err := h.Triggers["ask"].Hook()
	require.NoError(h.T, err)
	return hook
}

func decideCall(h *dt.History, body, headers string) trigger.CallDecision {
	h.T.Helper()
	return askHook(h).Evaluate(sender.Call{Body: data.JSON(body), Headers: data.JSON(headers), Raw: body}, h.Now, h.Lookups(), nil)
}

func TestACallThatStartsNothingKeepsItsBodyAndSaysWhy(t *testing.T) {
	h := intake(t, "api", `"fields":[{"name":"total","type":"number"}]`,
		`"discard_if":"body.total == 0 || headers['x-event'] == 'ping'"`, `"input":{"mode":"fanout","expression":"body.lines"}`)

	for _, c := range []struct{ body, headers, want string }{
		{`{"total":"1"}`, `{}`, "failed invalid_input total: must be a number, such as 1234.5"},
		{`{"total":1}`, `{"x-event":"ping"}`, "skipped discarded headers['x-event'] == 'ping'"},
		{`{"lines":[]}`, `{}`, "skipped empty_fanout "},
		{`{"lines":1}`, `{}`, "failed trigger_failed input: a fan-out needs a list, not a number"},
	} {
		decision := decideCall(h, c.body, c.headers)
		require.Equal(t, c.want, fmt.Sprintf("%s %s %s", decision.Status, decision.Reason, decision.Message))
		require.Equal(t, []string{c.body}, inputsOf(decision.Runs))
	}
	require.Equal(t, []string{`"tea"`, `"cup"`}, inputsOf(decideCall(h, `{"lines":["tea","cup"]}`, `{}`).Runs))
}

func TestCallsWithoutADedupeKeyAreNotTakenForOne(t *testing.T) {
	h := intake(t, "api", `"dedupe_key":"body.id"`)

	for _, body := range []string{`{}`, `{"id":""}`} {
		require.Equal(t, trigger.CallDecision{Runs: []run.Planned{{Input: data.JSON(body)}}}, decideCall(h, body, `{}`))
	}
	require.NotZero(t, decideCall(h, `{"id":1}`, `{}`).Dedupe)
}

func TestASchemeSaysHowItsSenderMarksARetry(t *testing.T) {
	for scheme, header := range map[string]string{"standard_webhooks": "webhook-id", "github": "x-github-delivery", "shopify": "x-shopify-webhook-id"} {
		h := intake(t, "api").And(dt.Secret("sender"), dt.PatchTrigger("ask", `{"signature":{"secret":"sender","scheme":"`+scheme+`"}}`))
		keyOf := func(body, id string) event.Key { return decideCall(h, body, `{"`+header+`":"`+id+`"}`).Dedupe }

		require.Equal(t, keyOf(`{"attempt":1}`, "a"), keyOf(`{"attempt":2}`, "a"), scheme)
		require.NotEqual(t, keyOf(`{}`, "a"), keyOf(`{}`, "b"), scheme)
	}
}

func TestATokenOutlivesEditsButNotAChangeOfKindOrASignature(t *testing.T) {
	renew := func(h *dt.History) ([]event.Pending, error) { return h.Triggers["ask"].RenewToken() }
	for _, patch := range []string{`{"kind":"form"}`, `{"signature":{"scheme":"github","secret":"sender"}}`} {
		h := intake(t, "api").And(dt.Secret("sender"), renew, dt.PatchTrigger("ask", `{"title":"Orders"}`))
		require.False(t, h.Triggers["ask"].NeedsToken())

		h.And(dt.PatchTrigger("ask", patch)).When(renew).ThenRefused("wrong_trigger_kind", "")
		require.True(t, h.And(dt.Trigger("ask", "intake", "api")).Triggers["ask"].NeedsToken())
	}
}
