package providers_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

func (r *rig) member() enginetest.Client {
	return r.With(r.OK("POST /v1/keys", `{"name":"ana","role":"member"}`).Text("key"))
}

func (r *rig) allowHosts(list string) { r.OK("PATCH /v1/workspace", `{"member_hosts":`+list+`}`) }

func TestAPersonalAccountConnectsOnlyToAnAllowedHost(t *testing.T) {
	r, desk := newRig(t), newTickets(t)
	ana := r.member()
	mailbox := `{"provider":"imap","password":"a secret","settings":{"host":"127.0.0.1","username":"ana","port":` + strings.TrimPrefix(desk.URL, "http://127.0.0.1:") + `}}`
	r.allowHosts(`[]`)

	ana.Refused(422, "host_not_allowed", "PUT /v1/accounts/own", desk.account())
	ana.Refused(422, "host_not_allowed", "PUT /v1/accounts/own", mailbox)
	r.Refused(422, "host_not_allowed", "PUT /v1/accounts/own", `{"personal":true,`+desk.account()[1:])
	ana.Refused(403, "forbidden", "PATCH /v1/workspace", `{"member_hosts":null}`)

	r.OK("PUT /v1/accounts/shared", desk.account())
	r.allowHosts(`["127.0.0.1"]`)
	ana.OK("PUT /v1/accounts/own", desk.account())
}

func TestTheAddressOfTheWorkspacesAppNeedsNoEntry(t *testing.T) {
	r, gmail := newRig(t), newGmail(t)
	r.allowHosts(`[]`)
	r.OK("PUT /v1/providers/gmail/app", `{"client_id":"id","auth_url":"`+gmail.URL+`","token_url":"`+gmail.URL+`","base_url":"`+gmail.URL+`"}`)

	require.Equal(t, "connected", r.member().OK("PUT /v1/accounts/own", gmail.account()).Text("status"))
}

func TestAnAccountStopsReadingWhileItsHostIsNotAllowedAndLosesNothing(t *testing.T) {
	r, desk := newRig(t, func(e *enginetest.Engine) { e.Config.PublicURL = "" }), newTickets(t)
	ana, admin := r.member(), web.SignedIn(r.Engine, "admin")
	ana.OK("PUT /v1/accounts/own", desk.account())
	r.listen("tickets", "json_api", "new_item", `"per_member":true,"settings":`+desk.settings("new_item"))
	ana.OK("PUT /v1/workflows/flow/setup", `{"accounts":{"json_api":"own"}}`)
	r.WaitIdle()

	require.Equal(t, 422, admin.Act("/members/hosts", "reach=listed&member_hosts=localhost:993").Status)
	require.Equal(t, 422, admin.Act("/members/hosts", "reach=any&member_hosts=localhost").Status)
	admin.Act("/members/hosts", "reach=listed")
	before := desk.calls()
	desk.add(object{"id": "meanwhile"})
	r.poll()

	require.Equal(t, before, desk.calls())
	require.Equal(t, "host_not_allowed", ana.Get("/v1/accounts/own").Text("status"))
	require.Contains(t, ana.Get("/v1/sources").Body, "may not reach the host")
	require.Regexp(t, `127.0.0.1 own Not allowed .* have stopped reading`, admin.Reads("/members/hosts"))

	admin.Act("/members/hosts", "reach=listed&member_hosts=localhost%0D%0A127.0.0.1")

	require.Equal(t, []string{"localhost", "127.0.0.1"}, r.Get("/v1/workspace").Texts("member_hosts"))
	require.Equal(t, []string{"meanwhile"}, r.inputField("tickets", "id"))
	require.Equal(t, "connected", ana.Get("/v1/accounts/own").Text("status"))
	admin.Act("/members/hosts", "reach=any")
	require.False(t, r.Get("/v1/workspace").Get("member_hosts").Exists())
}
