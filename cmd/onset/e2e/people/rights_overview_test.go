package people_test

// overviewRights are those of the routes that the console needs beyond each topic's.
var overviewRights = []right{
	{route: "GET /v1/overview", roles: readers},
	{route: "GET /v1/audit/events", roles: exporters},
	{route: "POST /v1/sign-in-links", roles: builders, body: `{"name":"invited","role":"viewer"}`},
}
