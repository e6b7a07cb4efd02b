package timing_test

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/handlers/approvals"
)

const ask = `{"id":"ask","kind":"approval","message":"Refund {{ input }}?","timeout":"1d"}`

func (e shop) keyOf(role string) enginetest.Client {
	return e.With(e.OK("POST /v1/keys", `{"name":"the `+role+`","role":"`+role+`"}`).Text("key"))
}

func TestAnApprovalIsDecidedOnce(t *testing.T) {
	e := newShop(t, ask, work)
	yes, no, late := e.start(`{"input":1}`), e.start(`{"input":2}`), e.start(`{"input":3}`)
	e.is(yes, "running awaiting_approval")
	require.Equal(t, []string{"Refund 1?", "Refund 2?", "Refund 3?"}, e.Get("/v1/approvals").Texts("items.#.message"))
	first := e.Get("/v1/approvals?limit=2")
	require.Equal(t, []string{late}, e.Get("/v1/approvals?cursor="+first.Text("next")).Texts("items.#.run"))

	e.keyOf("admin").OK("POST /v1/runs/"+yes+"/approve", `{"comment":"fine"}`)
	e.Refused(409, "not_awaiting_approval", "POST /v1/runs/"+yes+"/reject", "")
	e.OK("POST /v1/runs/"+no+"/reject", "")
	e.Refused(409, "not_awaiting_approval", "POST /v1/runs/"+no+"/approve", "")
	e.Clock.Advance(day)
	e.Refused(409, "not_awaiting_approval", "POST /v1/runs/"+late+"/approve", "")

	e.work("1")
	require.JSONEq(t, `{"approved":true,"by":"the admin","comment":"fine","timed_out":false}`, e.is(yes, "succeeded").Get("steps.0.output").Raw)
	e.is(no, "skipped rejected")
	require.JSONEq(t, `{"approved":false,"by":null,"comment":null,"timed_out":true}`, e.is(late, "skipped approval_timed_out").Get("steps.0.output").Raw)
	require.Empty(t, e.Get("/v1/approvals").Texts("items.#.run"))
}

func TestWithContinueARejectedRunGoesOn(t *testing.T) {
	e := newShop(t, `{"id":"ask","kind":"approval","continue":true}`, `{"id":"work","kind":"worker","if":"!steps.ask.output.approved"}`)
	e.OK("POST /v1/runs/"+e.start(`{"input":1}`)+"/reject", "")
	e.work("1")
}

func TestOnlyTheNamedRolesAndOwnersDecide(t *testing.T) {
	e := newShop(t, `{"id":"first","kind":"approval","roles":["member"]}`, `{"id":"second","kind":"approval"}`)
	id, member := e.start(""), e.keyOf("member")
	e.keyOf("admin").Refused(403, "forbidden", "POST /v1/runs/"+id+"/approve", "")
	require.Empty(t, e.keyOf("ingest").Get("/v1/approvals").Texts("items.#.run"))
	require.Equal(t, []string{id}, member.Get("/v1/approvals").Texts("items.#.run"))
	member.OK("POST /v1/runs/"+id+"/approve", "")

	e.is(id, "running awaiting_approval")
	require.Empty(t, member.Get("/v1/approvals").Texts("items.#.run"))
	member.Refused(403, "forbidden", "POST /v1/runs/"+id+"/approve", "")
	e.Refused(409, "not_awaiting_approval", "POST /v1/runs/"+id+"/approve", `{"step":"first"}`)
	require.Equal(t, "succeeded", e.OK("POST /v1/runs/"+id+"/approve", `{"step":"second"}`).Text("status"))
}

func TestADecisionACancellationAndATimeoutHaveOneOutcome(t *testing.T) {
	e := newShop(t, ask)
	var runs []string
	for range 20 {
		runs = append(runs, e.OK("POST /v1/workflows/follow/run", "").Text("id"))
	}
	e.WaitIdle()
	accepted := make([]atomic.Int32, len(runs))
	var racing sync.WaitGroup
	for _, action := range []string{"approve", "reject", "cancel"} {
		racing.Go(func() {
			for i, id := range runs {
				if reply, err := e.Try("POST /v1/runs/"+id+"/"+action, ""); err == nil && reply.Status == 200 {
					accepted[i].Add(1)
				}
				if action == "approve" && i == len(runs)/2 {
					e.Clock.Advance(day)
				}
			}
		})
	}
	racing.Wait()
	e.WaitIdle()
	for i, id := range runs {
		if e.Run(id).Text("reason") == "approval_timed_out" {
			accepted[i].Add(1)
		}
		require.EqualValues(t, 1, accepted[i].Load(), e.Run(id).Body)
	}
}

func TestAnApprovalsLinkIsSentAndNeverShown(t *testing.T) {
	receiver := enginetest.NewReceiver(t, func(w http.ResponseWriter, call enginetest.Call, _ int) { _, _ = io.WriteString(w, call.Body) })
	e := newShop(t, receiver.Step(`"body":{"text":"Decide at {{ approval_url('ask') }}"}`), ask)
	id := e.start(`{"input":1}`)
	shown := e.is(id, "running awaiting_approval")

	link := strings.TrimPrefix(gjson.Get(receiver.Calls()[0].Body, "text").Str, "Decide at ")
	token, found := strings.CutPrefix(link, e.URL+"/approve/")
	require.True(t, found, link)
	require.NotContains(t, shown.Body, token)
	require.Empty(t, e.Database().Contents().Found(token))

	linked, err := approvals.Look(e.Node.Service.Node, token)
	require.NoError(t, err)
	require.Equal(t, approvals.Open, linked.Stage)
	require.Error(t, approvals.DecideByLink(e.Node.Service.Node, "A"+token[1:]+"A", true, ""))
	require.NoError(t, approvals.DecideByLink(e.Node.Service.Node, token, false, "too much"))
	require.Error(t, approvals.DecideByLink(e.Node.Service.Node, token, true, ""))
	require.Equal(t, "link", e.is(id, "skipped rejected").Text("steps.1.output.by"))
}

func TestErasureReachesAnApprovalsMessageAndComment(t *testing.T) {
	e := newShop(t, `{"id":"ask","kind":"approval","message":"Refund {{ lookup('crm/client', input).name }}?"}`)
	e.Put("crm/client/1", `{"name":"Zenobia"}`)
	open, decided := e.start(`{"input":"1"}`), e.start(`{"input":"1"}`)
	e.OK("POST /v1/runs/"+decided+"/approve", `{"comment":"Zenobia asked twice"}`)
	e.task("POST /v1/records/crm/client/1/erase", "")
	e.is(open, "cancelled erased")
	require.Empty(t, e.Database().Contents().Found("Zenobia"))
}
