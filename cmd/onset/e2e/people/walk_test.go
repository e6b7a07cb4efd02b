package people_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

func TestTheTableOfRightsHasEveryRoute(t *testing.T) {
	e := newEngine(t)
	var served []string
	for path, operations := range e.With("").Get("/openapi.json").Get("paths").Map() {
		for method := range operations.Map() {
			served = append(served, strings.ToUpper(method)+" "+path)
		}
	}

	known := slices.Clone(keyless)
	for _, r := range rights {
		known = append(known, r.route)
	}

	require.ElementsMatch(t, known, served)
}

// caller holds a role, by a key or by a session.
type caller struct {
	enginetest.Client
	role, by string
}

func (c caller) String() string     { return c.role + "'s " + c.by }
func (c caller) has(r right) bool   { return slices.Contains(strings.Fields(r.roles), c.role) }
func (c caller) isKey() bool        { return c.by == "key" }
func (c caller) may(r right) bool   { return c.has(r) && (!c.isKey() || !r.takesPassword()) }
func (r right) takesPassword() bool { return r.route == "PUT /v1/me/password" }

func everyCaller(e *enginetest.Engine) (callers []caller) {
	for role := range strings.FieldsSeq(everyone) {
		callers = append(callers, caller{newKey(e.Client, role).Client, role, "key"})
	}
	for role := range strings.FieldsSeq(people) {
		callers = append(callers, caller{join(e.Client, "the "+role, role).Client, role, "session"})
	}
	return callers
}

// nobodies hold tokens that are worth nothing. Those that were good once have
// been used, so that the node remembers them.
func nobodies(e *enginetest.Engine) map[string]enginetest.Client {
	owner, ingest := newKey(e.Client, "owner"), newKey(e.Client, "ingest")
	left, removed := join(e.Client, "left", "owner"), join(e.Client, "removed", "owner")
	for _, p := range []person{owner, ingest, left, removed} {
		p.Get("/v1/me")
	}
	e.OK("DELETE /v1/keys/"+owner.id, "")
	e.OK("DELETE /v1/keys/"+ingest.id, "")
	e.OK("DELETE /v1/members/"+removed.id, "")
	left.OK("DELETE /v1/sessions/current", "")
	return map[string]enginetest.Client{
		"no key": e.With(""), "a wrong key": e.With("wrong"), "a key of no workspace": e.With("onset_99_wrong"),
		"a revoked owner's key": owner.Client, "a revoked ingest key": ingest.Client,
		"a closed session": left.Client, "a removed member": removed.Client,
		"a trigger's token": e.With(e.OK("POST /v1/triggers/home-hook/renew-token", "").Text("token")),
	}
}

// attempt sends an idempotency key too, which a refusal must not use up.
func attempt(c enginetest.Client, f furniture, r right) enginetest.Reply {
	call, body := f.request(r)
	return c.Send(call, body, "Idempotency-Key", c.Key+call)
}

func outcome(reply enginetest.Reply) string { return fmt.Sprint(reply.Status, " ", reply.Text("code")) }

func TestNoRouteAnswersWithoutAGoodKey(t *testing.T) {
	e := newEngine(t)
	home := furnishHome(e)
	callers, before := nobodies(e), asked(e, true)

	for _, r := range rights {
		for who, c := range callers {
			assert.Equal(t, "401 unauthenticated", outcome(attempt(c, home, r)), "%s with %s", r.route, who)
		}
		require.Equal(t, before, asked(e, true), "%s appended an event", r.route)
	}
}

func TestNoRouteAnswersAnotherRole(t *testing.T) {
	e := newEngine(t)
	home := furnishHome(e)
	callers := everyCaller(e)
	before := asked(e, true)

	for _, r := range rights {
		for _, c := range callers {
			if !c.may(r) {
				assert.Equal(t, "403 forbidden", outcome(attempt(c.Client, home, r)), "%s with the %s", r.route, c)
			}
		}
		require.Equal(t, before, asked(e, true), "%s appended an event", r.route)
	}
}

// This also shows that the other walks' calls are refused for their caller alone.
// Only the first caller must succeed, as the next may find the thing gone or done.
func TestEveryRouteAnswersItsRoles(t *testing.T) {
	e := newEngine(t)
	home := furnishHome(e)
	callers := everyCaller(e)
	for _, c := range callers {
		if c.has(right{roles: users}) {
			c.OK("PUT /v1/workflows/home-flow/setup", "")
		}
	}

	for _, r := range rights {
		for i, c := range slices.DeleteFunc(slices.Clone(callers), func(c caller) bool { return !c.may(r) }) {
			reply := attempt(c.Client, home, r)
			outrun := (i > 0 || r.route == "POST /v1/tasks/{id}/cancel") && (reply.Status == 404 || reply.Status == 409)
			assert.True(t, reply.Status < 300 || reply.Status == r.short || outrun, "%s with the %s answered %s", r.route, c, reply.Body)
		}
	}
}

func TestNoRouteReachesIntoAnotherWorkspace(t *testing.T) {
	e := newEngine(t)
	home, stranger := furnishHome(e), newWorkspace(e.Client, "away")
	furnish(e, stranger, "away")
	before := asked(e, false)

	for _, r := range rights {
		call, body := home.request(r)
		earlier, reply := asked(e, true), attempt(stranger, home, r)

		assert.Equal(t, r.abroad(), roughly(reply.Status), "%s answered %s", call, reply.Body)
		for word, value := range home {
			if !strings.Contains(call+body, value) {
				assert.NotContains(t, reply.Body, value, "%s shows the other's %s", call, word)
			}
		}
		assert.True(t, reply.Status < 300 || asked(e, true) == earlier, "%s was refused, and appended an event", call)
		require.Equal(t, before, asked(e, false), "%s changed the other workspace", call)
	}
}

func roughly(status int) int {
	if status/100 == 2 {
		return ownThing
	}
	return status
}

// abroad is the status that another workspace's admin gets.
func (r right) abroad() int {
	switch {
	case !(caller{role: "admin", by: "key"}).may(r):
		return 403
	case r.foreign != 0:
		return r.foreign
	case strings.Contains(r.route, "{"):
		return 404
	}
	return ownThing
}

func TestNoKeyOpensARouteThatTakesNone(t *testing.T) {
	e := newEngine(t)
	furnishHome(e)
	stranger := newWorkspace(e.Client, "away")
	stranger.Publish("flow")
	token := stranger.OK("PUT /v1/triggers/home-hook", `{"workflow":"flow","kind":"api"}`).Text("token")
	callers := append(everyCaller(e), caller{Client: e.With("")}, caller{Client: stranger}, caller{Client: e.With(token)})

	requireNoEvent(e, func() {
		for i, c := range callers {
			c.Refused(401, "unauthenticated", "POST /hooks/1/home-hook", "{}")
			c.Refused(401, "unauthenticated", "POST /v1/sessions", credentials("default", fmt.Sprint("name ", i), ""))
			require.JSONEq(t, `{"status":"ok"}`, c.Get("/healthz").Body)
			require.JSONEq(t, `{"status":"ok"}`, c.Get("/readyz").Body)
		}
	})
}
