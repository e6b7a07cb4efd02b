package people_test

const deskAccount = `{"provider":"json_api","title":"$secret","token":"a token","settings":{"base_url":"http://127.0.0.1:1"}}`

// appRights are those of the routes of accounts, providers and sources.
var appRights = []right{
	{route: "GET /v1/providers", roles: people},
	{route: "GET /v1/providers/{name}", roles: people, names: "github", foreign: ownThing},
	{route: "GET /v1/sources", roles: people},
	{route: "GET /v1/accounts", roles: people},
	{route: "GET /v1/accounts/{name}", roles: people, names: "$account"},
	{route: "GET /v1/accounts/{name}/history", roles: readers, names: "$account"},
	{route: "PUT /v1/providers/{name}/app", roles: builders, names: "github", body: `{"client_id":"an id"}`, foreign: ownThing},
	{route: "POST /v1/accounts/{name}/authorize", roles: users, names: "code", body: `{"provider":"github"}`, foreign: ownThing},
	{route: "POST /v1/consents", roles: users, body: `{"state":"1.1.unknown","code":"a code"}`, foreign: 404, short: 404},
	{route: "DELETE /v1/providers/{name}/app", roles: builders, names: "github", foreign: ownThing},
	{route: "POST /v1/triggers/{name}/latest", roles: builders, names: "$watch", short: 409},
	{route: "POST /v1/accounts/{name}/choices", roles: users, names: "$account", body: `{"event":"new_item","setting":"url"}`, short: 422},
	{route: "POST /v1/accounts/{name}/swap", roles: users, names: "$account", body: `{"to":"$spare"}`},
	{route: "DELETE /v1/accounts/{name}", roles: users, names: "$spare"},
}
