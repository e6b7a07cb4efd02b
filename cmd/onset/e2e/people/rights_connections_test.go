package people_test

const webhook = `{"kind":"webhook","map":{"type":"'order'","if":"body.note != '$secret'"}}`

var connectionRights = []right{
	{route: "GET /v1/connections", roles: readers},
	{route: "GET /v1/connections/{name}", roles: readers, names: "$spare"},
	{route: "GET /v1/connections/{name}/history", roles: readers, names: "$spare"},
	{route: "GET /v1/connections/{name}/set-aside", roles: readers, names: "$spare"},
	{route: "POST /v1/connections/{name}/set-aside/retry", roles: builders, names: "$spare"},
	{route: "POST /v1/connections/{name}/set-aside/discard", roles: builders, names: "$spare"},
	{route: "POST /v1/connections/{name}/check", roles: builders, names: "$spare"},
	{route: "POST /v1/connections/{name}/resync", roles: builders, names: "$spare", short: 409},
	{route: "POST /v1/connections/{name}/pause", roles: builders, names: "$spare"},
	{route: "POST /v1/connections/{name}/resume", roles: builders, names: "$spare"},
	{route: "DELETE /v1/connections/{name}", roles: builders, names: "$spare"},
	{route: "PUT /v1/connections/{name}", roles: builders, names: "more", body: `{"kind":"webhook","map":{"type":"'order'"}}`, foreign: ownThing},
	{route: "POST /v1/changes", roles: writers, body: `{"changes":[{"connection":"shop","type":"note","id":1,"data":{}}]}`},
}
