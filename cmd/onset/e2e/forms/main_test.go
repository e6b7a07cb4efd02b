// Package forms_test fills in forms: through the API, by plain HTTP and in Chromium.
package forms_test

import (
	"strings"
	"testing"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/eventstore/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const (
	password = "a long enough password"

	contact = `"fields":[{"name":"email","type":"text","required":true},{"name":"amount","type":"number"}]`

	everyType = `"fields":[
		{"name":"email","type":"text","required":true}, {"name":"details","type":"text"}, {"name":"amount","type":"number"},
		{"name":"due","type":"date"}, {"name":"size","type":"enum","options":["Small","Large"]},
		{"name":"areas","type":"enum","array":true,"options":["Billing","Delivery","R&D"]},
		{"name":"customer","type":"boolean","required":true}, {"name":"urgent","type":"boolean"},
		{"name":"orders","type":"number","array":true}, {"name":"extra","type":"object"}],
	"questions":[
		{"field":"email","label":"Your email","placeholder":"name@example.com"},
		{"field":"details","label":"What happened?","multiline":true}, {"field":"amount","label":"Amount","example":"12.50"},
		{"field":"due","label":"Needed by"}, {"field":"size","label":"Size"}, {"field":"areas","label":"Areas"},
		{"field":"customer","label":"Are you a customer?"}, {"field":"urgent","label":"It is urgent"},
		{"field":"orders","label":"Order numbers"}, {"field":"extra","label":"Anything else"}]`
)

// office is an engine whose workflow intake is published.
type office struct {
	*enginetest.Engine
	t *testing.T
}

func newOffice(t *testing.T, options ...func(*enginetest.Engine)) office {
	t.Helper()
	t.Parallel()
	o := office{enginetest.New(t, options...), t}
	o.publish("Ask for help", `{"id":"work","kind":"worker"}`)
	return o
}

func (o office) publish(title, step string) {
	o.OK("PUT /v1/workflows/intake", `{"title":"`+title+`","steps":[`+step+`]}`)
	o.OK("POST /v1/workflows/intake/publish", "")
}

func trigger(kind string, members ...string) string {
	return "{" + strings.Join(append([]string{`"workflow":"intake","kind":"` + kind + `"`}, members...), ",") + "}"
}

// link saves the public form ask, and gives its path.
func (o office) link(members ...string) string {
	return o.path(o.OK("PUT /v1/triggers/ask", trigger("public_form", members...)).Text("url"))
}

// form saves the members' form request, and gives its path.
func (o office) form(members ...string) string {
	return o.path(o.OK("PUT /v1/triggers/request", trigger("form", members...)).Text("url"))
}

func (o office) path(url string) string { return strings.TrimPrefix(url, o.URL) }

// add makes a member, and gives their id.
func (o office) add(name, role string) string {
	return o.OK("POST /v1/members", `{"name":"`+name+`","role":"`+role+`","password":"`+password+`"}`).Text("id")
}

// as gives a client of the API that is signed in as a member.
func (o office) as(name string) enginetest.Client {
	return o.With(o.OK("POST /v1/sessions", `{"name":"`+name+`","password":"`+password+`"}`).Text("token"))
}

// inputs gives those of all runs, oldest first.
func (o office) inputs() []string { return o.Runs().Texts("items.#.input|@reverse") }
