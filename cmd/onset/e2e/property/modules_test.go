package property_test

var moduleCommands = []command{
	calls(1, "PUT /v1/modules/billing", `{"workflows":{"note":{"steps":[{"id":"keep","kind":"filter","if":"$bool"}]}},
		"triggers":{"sales":{"workflow":"note","kind":"activity","connection":"store","type":"sale","discard_if":"$seldom"},
		"hourly":{"workflow":"note","kind":"schedule","cron":"$n * * * *"}}}`),
	calls(2, "PUT /v1/connected-modules/billing", `{"version":$n,"active":$mostly,"connections":{"store":"shop"}}`),
	calls(1, "DELETE /v1/connected-modules/billing", ""),
}
