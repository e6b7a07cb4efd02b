package people_test

import (
	"os"
	"regexp"
	"strings"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// furniture is one of everything in a workspace, by the $word that stands for it.
type furniture map[string]string

func (f furniture) fill(text string) string {
	return os.Expand(text, func(word string) string { return f[word] })
}

// furnishHome furnishes the default workspace, which alone connects the module common.
func furnishHome(e *enginetest.Engine) furniture {
	f := furnish(e, e.Client, "home")
	e.OK("PUT /v1/modules/common", module)
	e.OK("PUT /v1/connected-modules/common", f.fill(mapping))
	return f
}

// furnish gives each workspace the same history under its own names, so that an
// id of one points to about the same position in the other's log.
func furnish(e *enginetest.Engine, c enginetest.Client, workspace string) furniture {
	f := furniture{"secret": "confidential to " + workspace}
	for _, word := range []string{"flow", "watch", "clock", "form", "hook", "link", "sale", "token", "name", "connection", "account", "spare"} {
		f[word] = workspace + "-" + word
	}
	send := func(call, body string) enginetest.Reply {
		defer e.WaitIdle()
		return c.OK(f.fill(call), f.fill(body))
	}
	f.configure(send)

	member := join(c, f["name"], "member")
	member.OK(f.fill("PUT /v1/workflows/$flow/setup"), "")
	f["member"], f["session"], f["key"] = member.id, member.Get("/v1/me").Text("session"), newKey(c, "viewer").id

	f["activity"] = send("PUT /v1/records/shop/$sale/1", `{"note":"$secret"}`).Text("activity")
	claimed := send("POST /v1/runs/claim", `{"queue":"$flow","lease":"1h"}`)
	f["leased"], f["lease"] = claimed.Text("items.0.run"), claimed.Text("items.0.lease")
	f["run"] = send("POST /v1/workflows/$flow/run", `{"input":{"note":"$secret"}}`).Text("id")
	f["task"] = send("POST /v1/records/shop/$sale/erased/erase", "").Text("task")
	f["full"], f["half"] = send("POST /v1/syncs/shop/full", "").Text("sync"), send("POST /v1/syncs/shop/half", "").Text("sync")
	return f
}

func (furniture) configure(send func(call, body string) enginetest.Reply) {
	send("PUT /v1/secrets/$token", `{"value":"$secret"}`)
	send("PUT /v1/accounts/$account", deskAccount)
	send("PUT /v1/accounts/$spare", deskAccount)
	send("PUT /v1/record-types/shop/$sale", `{"ignore_fields":["seen"]}`)
	send("PUT /v1/workflows/$flow", oneStep)
	send("POST /v1/workflows/$flow/publish", "")
	send("PUT /v1/triggers/$watch", salesWatch)
	send("PUT /v1/triggers/$clock", `{"workflow":"$flow","kind":"schedule","cron":"0 3 * * *"}`)
	send("PUT /v1/triggers/$form", `{"workflow":"$flow","kind":"form"}`)
	send("PUT /v1/connections/$spare", webhook)
	send("PUT /v1/connections/$hook", `{"kind":"webhook","map":{"type":"'order'"}}`)
	send("PUT /v1/triggers/$hook", `{"workflow":"$flow","kind":"api"}`)
	send("PUT /v1/triggers/$link", `{"workflow":"$flow","kind":"public_form"}`)
}

var parameter = regexp.MustCompile(`\{\w+\}`)

// request gives a route's call and body, naming the furniture.
func (f furniture) request(r right) (call, body string) {
	names := strings.Fields(r.names)
	call = parameter.ReplaceAllStringFunc(r.route, func(string) (name string) {
		name, names = names[0], names[1:]
		return name
	})
	return f.fill(call + strings.Join(names, "")), f.fill(r.body)
}
