package property_test

import "strings"

const (
	formName = "invoice-form"
	linkName = "ship-link"
)

var formSettings = [][]string{
	{`"fields":[{"name":"total","type":"number","required":true}]`},
	{"", "", `"concurrency":{"limit":1}`},
	{"", "", `"per_member":true`},
}

var formCommands = []command{
	{1, saveForms},
	{3, func(w *world) {
		w.name("run", w.asMember("POST /v1/forms/"+formName, `{"input":{"total":`+pick(w, "$n", "$n", "null")+`}}`).Text("id"))
	}},
	{4, func(w *world) {
		w.sendAs("", "POST /f/"+w.newest("link"), "total=$n&onset:nonce=$n", "Content-Type", "application/x-www-form-urlencoded")
	}},
	calls(1, "POST /v1/triggers/"+linkName+"/revoke-link", ""),
	{2, func(w *world) { w.nameLinks(w.send("POST /v1/triggers/"+linkName+"/renew-token", "").Text("url")) }},
}

func saveForms(w *world) {
	w.send("PUT /v1/triggers/"+formName, w.definition(formName, `"kind":"form"`, formSettings))
	w.nameLinks(w.send("PUT /v1/triggers/"+linkName, w.definition(linkName, `"kind":"public_form"`, formSettings)).Text("url"))
}

func (w *world) nameLinks(urls ...string) {
	for _, url := range urls {
		_, token, _ := strings.Cut(url, "/f/")
		w.name("link", token)
	}
}
