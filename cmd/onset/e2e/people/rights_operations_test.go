package people_test

// operationRights are those of the routes that operators call.
var operationRights = []right{
	{route: "GET /metrics", roles: readers, foreign: 403},
	{route: "GET /v1/idempotency-keys/{key}", roles: everyone, names: "any", foreign: ownThing},
}
