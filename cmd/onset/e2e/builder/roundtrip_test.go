package builder_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

const (
	flow = `"debounce":{"key":"input.a","period":"90s","max_wait":"2d","mode":"all"},"throttle":{"key":"input.b","limit":7,"period":"1h","overflow":"skip"},
		"concurrency":{"key":"input.c","limit":2,"overflow":"queue"}`
	itemRules = `"discard_if":"record.a == 1 ||\n  record.b == '<b>'","requeue_if":"blank(record.c)","requeue_limit":"3d","input":{"mode":"fanout","expression":"record.lines"}`
	screen    = `"responsibility":"Only \"refunds\"","model":"small"`
	questions = `"fields":[{"name":"size","type":"enum","required":true,"array":true,"options":["a, b"," c ","two\nlines","\"q\"","7"]},{"name":"why","type":"text"},{"name":"later","type":"date"}],
		"questions":[{"field":"size","label":"Size?","required":true},{"field":"why","placeholder":"…","example":"Because","multiline":true}]`
)

// rich have every setting of their kinds, each of which a control can spell.
var rich = map[string]string{
	"activity": `"kind":"activity","note":"two\nlines","per_member":true,"connection":"shop","type":"sale","on":["updated","deleted"],"apply_from":"2026-10-25T01:30:00Z",
		"when":{"match":"any","conditions":[{"field":"total","op":"gte","value":12345678901234567890.1234567890},{"field":"code","op":"is","value":"007"},
			{"field":"n","op":"one_of","value":[1e400,"1",true,"a\r\nb",""]},{"field":"due","op":"lt","value":"2027-01-31"},{"field":"paid","op":"is_not","value":false},
			{"field":"name","op":"gt","value":"M"},{"field":"tags","op":"is","value":[1.0,{"a":null}]},{"field":"a.b","op":"not_blank"}]},
		"cancel_if":"record.gone","recheck":false,"unique_key":"activity.ref.id",` + itemRules + `,` + flow,
	"activity-count": `"kind":"activity","connection":"shop","type":"sale","apply_from":"2026-10-25T01:30:00Z","count":{"key":"record.a","at_least":3,"within":"7d"},"recheck":true`,
	"activity-for":   `"kind":"activity","connection":"shop","type":"sale","apply_from":"2026-10-25T01:30:00Z","when":{"conditions":[{"field":"a","op":"exists"}],"for":"90m"}`,
	"date": `"kind":"date","connection":"shop","type":"sale","field":"plan.renews_at","offset":"-3d","time":"09:00","timezone":"Europe/Berlin","repeat":"yearly",
		"when":{"conditions":[{"field":"status","op":"is","value":"active"}]},"cancel_if":"record.gone","recheck":false,"unique_key":"activity.ref.id",` + itemRules,
	"schedule": `"kind":"schedule","repeat":{"every":"month","at":"17:30","day":-1},"timezone":"Asia/Kathmandu","payload":{"z":12345678901234567890.10,"a":[null,"\u00e9"]},
		"catch_up":"all","overlap":"queue","jitter":"90s","starts_at":"2027-06-01T00:00:00Z","ends_at":"2031-01-01T12:30:00Z"`,
	"api": `"kind":"api","fields":[{"name":"n","type":"number","required":true},{"name":"k","type":"enum","array":true,"options":["a","b"]}],
		"signature":{"scheme":"hmac","secret":"shared","header":"X-Sig","algorithm":"sha256","encoding":"base64","prefix":"v1="},
		"dedupe_key":"body.id","discard_if":"body.n < 0","input":{"mode":"once","expression":"{'n': body.n}"}`,
	"form":        `"kind":"form",` + questions,
	"public_form": `"kind":"public_form","audience":"members",` + questions + `,` + screen,
	"event": `"kind":"event","provider":"json_api","event":"new_or_updated_item","account":"crm","interval":"5m","unique_key":"record.id",
		"settings":{"url":"http://` + stub + `/items?a=1&b=2","order":"newest_first","pages":"3","version_field":"v"},
		"when":{"conditions":[{"field":"state","op":"not_one_of","value":["spam","old"]}],"for":"5m"},"count":{"at_least":2,"within":"1h"},` + itemRules + `,` + screen,
	"threshold": `"kind":"threshold","connections":["ads","more"],"timezone":"America/New_York","by":"creative","from":"2027-01-01","to":"2027-01-31",
		"ratios":{"cvr":"conversions/clicks"},"when":{"conditions":[{"field":"spend","op":"gt","value":500.00}]},` + itemRules,
}

// kindOf returns the kind of one of the rich triggers, whose name begins with it.
func kindOf(name string) string { return strings.Split(name, "-")[0] }

// odd are spelled as no control would spell them.
var odd = map[string]string{
	"odd-activity": `"kind":"activity","note":"a\r\nb\rc","connection":"shop","type":"sale","on":["deleted","created"],"apply_from":"2026-01-01T09:00:07.123456Z",
		"recheck":true,"requeue_limit":"1h","input":{}`,
	"odd-date":     `"kind":"date","connection":"shop","type":"sale","field":"@changed","offset":"+1w","time":"9:05"`,
	"odd-schedule": `"kind":"schedule","repeat":{"every":"week","at":"9:05","weekdays":["Friday","mon"]},"payload":null`,
	"odd-form":     `"kind":"form","fields":[{"name":"a","type":"text"},{"name":"b","type":"text"}],"questions":[{"field":"a","order":5,"required":true},{"field":"b","order":-1}]`,
}

var richSteps = `[
	{"id":"work","kind":"worker","queue":"q","retry":{},"if":"input.a","trusted":["message_id"]},
	{"id":"call","kind":"http","url":"http://` + stub + `/{{ input.id }}","method":"PUT","headers":{"X-A":"","Authorization":"Bearer {{ secret('shared') }}"},
		"body":{"z":12345678901234567890.10,"a":"{{ input.a }}"},"timeout":"5s","retry":{"for":"0s","max_backoff":"1m","max_attempts":4}},
	{"id":"bounded","kind":"worker","timeout":"5m","retry":{"max_attempts":3}},
	{"id":"only","kind":"filter","if":"input.total > 1"},
	{"id":"merge","kind":"record","connection":"shop","type":"sale","record_id":"{{ input.id }}","merge":{"gone":null}},
	{"id":"replace","kind":"record","connection":"shop","type":"sale","record_id":"7","replace":{"n":1.50}},
	{"id":"delete","kind":"record","connection":"shop","type":"sale","record_id":"8","delete":true},
	{"id":"each","kind":"bulk","workflow":"invoice","connection":"shop","type":"sale","where":"record.open"},
	{"id":"send","kind":"publish","broker":"kafka://` + stub + `","topic":"t","key":"{{ input.id }}","type":"sold","body":[1],
		"auth":{"username":"u","password":"{{ secret('shared') }}","mechanism":"scram-sha-256"},"timeout":"9s","retry":{"max_attempts":1}},
	{"id":"nap","kind":"sleep","until":"{{ input.at }}"},
	{"id":"back","kind":"wait","until":"input.a","timeout":"2d"},
	{"id":"ask","kind":"approval","message":"Two\nlines","roles":["member","viewer"],"timeout":"1d","continue":true},
	{"id":"again","kind":"approval"}]`

// furnish saves all of the above, with the triggers switched off.
func furnish(e *enginetest.Engine) (triggers []string) {
	e.OK("PUT /v1/secrets/shared", `{"value":"not to be shown"}`)
	e.OK("PATCH /v1/workspace", `{"model":{"url":"http://`+stub+`","models":["small"]}}`)
	e.OK("PUT /v1/accounts/crm", `{"provider":"json_api","token":"not to be shown","settings":{"base_url":"http://`+stub+`"}}`)
	e.OK("PUT /v1/workflows/rich", `{"title":"Rich","steps":`+richSteps+`}`)
	all := maps.Clone(rich)
	maps.Copy(all, odd)
	for name, members := range all {
		e.OK("PUT /v1/triggers/"+name, `{"workflow":"invoice","title":"Before","enabled":false,`+members+`}`)
	}
	return slices.Sorted(maps.Keys(all))
}

func TestExtra_InChromiumEachEditorHoldsAllOfADefinitionAndChangesOnlyWhatIsEdited(t *testing.T) {
	e := newShop(t)
	names, b, v := furnish(e), signedIn(t, e, "owner"), web.SignedIn(e, "admin")
	b.LiveIn("Europe/Berlin") // where the activity's apply_from is in an hour that comes twice
	// edit changes the title, and first saves what the controls hold as a copy, which starts from nothing.
	edit := func(editor, name, copyTo string) {
		b.Open(editor)
		b.Do(web.Fill("title", "After"), drawn())
		b.Inspect("editor-" + name)
		if copyTo != "" {
			held := web.Read[string](b, `new URLSearchParams(new FormData(document.querySelector('main form'))).toString()`)
			copied := v.Act(copyTo, "workflow=invoice&name=copy-"+name+"&"+held)
			require.Less(t, copied.Status, http.StatusBadRequest, copied.Body)
		}
	}

	for _, name := range names {
		before, copyTo := saved(e, "triggers."+name), ""
		if rich[name] != "" {
			copyTo = "/triggers/~editor/save?kind=" + kindOf(name)
		}
		if name == "event" {
			copyTo += "&provider=json_api&event=new_or_updated_item"
		}
		edit("/triggers/~editor?trigger="+name, name, copyTo)
		b.Load(press("Apply now"))

		want := strings.Replace(before, "Before", "After", 1)
		assert.Equal(t, want, saved(e, "triggers."+name))
		if copyTo != "" {
			assert.Equal(t, exact(t, want), exact(t, saved(e, "triggers.copy-"+name)))
		}
	}

	before := saved(e, "workflows.rich")
	edit("/workflows/~editor?workflow=rich", "workflow", "/workflows/~editor/save")
	b.Load(press("Save the draft"))
	want := strings.Replace(before, "Rich", "After", 1)
	assert.Equal(t, want, saved(e, "workflows.rich"))
	assert.Equal(t, exact(t, want), exact(t, saved(e, "workflows.copy-workflow")))

	b.Load(web.Press("Publish"))
	b.Load(web.Press("Edit"))
	b.Load(press("Remove step 1"), drawn(), web.Fill("steps[0].url", "http://"+stub+"/other"), press("Save the draft"))
	b.Do(web.Press("Pause"), web.Fill("hold", "true"))
	b.Load(web.Click("dialog button.primary"))
	b.Sees("This workflow is paused. New runs are held")
	b.Sees("work Wait for a worker Removed")
	b.Sees("call Send an HTTP request Changed")
	b.Inspect("workflow")
	for name, path := range map[string]string{
		"workflows": "/workflows", "versions": "/workflows/rich/versions", "secrets": "/workflows/~secrets",
	} {
		b.Open(path)
		b.Inspect(name)
	}
	b.Resize(web.Phone)
	b.Prefer("dark")
	for name, path := range map[string]string{
		"triggers": "/triggers", "editor": "/triggers/~editor?trigger=activity", "steps": "/workflows/~editor?workflow=rich",
	} {
		b.Open(path)
		b.Inspect("phone-" + name)
	}
}
