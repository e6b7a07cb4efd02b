package operations_test

func (g *guide) connections() {
	const billing, desk = " /v1/connections/billing", " /v1/connections/desk"
	g.titled("A webhook").show("PUT"+billing, `{"kind": "webhook", "map": {"type": "'invoice'", "version": "body.revision"}}`)
	token := g.show("POST" + billing + "/renew-token").Text("token")
	g.as(token).show("POST /hooks/1/connections/billing", `{"id": 7, "revision": 2, "status": "paid"}`)
	g.With(token).OK("POST /hooks/1/connections/billing", `{"number": 8, "revision": 1}`)
	g.show("GET" + billing)
	g.show("GET /v1/connections")
	g.show("GET" + billing + "/history?limit=1")
	g.show("POST"+billing+"/check", `{"kind": "webhook", "map": {"type": "'invoice'"}}`)
	chosen := `{"messages": ["` + g.show("GET"+billing+"/set-aside").Text("items.0.id") + `"]}`
	g.show("POST"+billing+"/set-aside/retry", chosen)
	g.show("POST"+billing+"/set-aside/discard", chosen)
	g.show("POST" + billing + "/pause")
	g.show("POST" + billing + "/resume")
	g.show("DELETE" + billing)

	g.OK("PUT"+desk, `{"kind": "json_api", "url": "`+g.app+`/tickets", "map": {"type": "'ticket'", "if": "false"}}`)
	g.OK("POST"+desk+"/pause", "")
	g.show("POST"+desk+"/resync", `{"force": false}`)
	g.OK("DELETE"+desk, "")
}
