package people_test

// timeRights are those of the routes about what is due, and about approvals. Each approval step says who may decide it, so
// a run that waits for none gives every role the same answer.
var timeRights = []right{
	{route: "GET /v1/upcoming", roles: readers},
	{route: "GET /v1/records/{connection}/{type}/{id}/explain", roles: readers, names: sale + " ?trigger=$watch"},
	{route: "GET /v1/approvals", roles: everyone},
	{route: "POST /v1/runs/{id}/approve", roles: everyone, names: "$leased", short: 409},
	{route: "POST /v1/runs/{id}/reject", roles: everyone, names: "$leased", short: 409},
}
