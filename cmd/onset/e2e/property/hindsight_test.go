package property_test

var hindsightCommands = []command{
	calls(3, "POST /v1/activities/$activity/replay", `{"trigger":"$trigger","force":$bool}`),
	calls(1, "POST /v1/triggers/$trigger/replay", `{"include_silent":$bool,"dry_run":$seldom}`),
	calls(1, "POST /v1/sweep", `{"from":"2030-01-01T00:00:00Z","to":"2031-01-01T00:00:00Z"}`),
	calls(1, "POST /v1/triggers/$trigger/test", `{"mode":"run","activity":"$activity"}`),
	calls(1, "POST /v1/triggers/$trigger/test", `{"mode":"run","sample":{"id":"$id","record":{`+fields+`},"prior":{}}}`),
	calls(1, "POST /v1/triggers/$trigger/backtest", `{}`),
	calls(2, "GET /v1/activities/$activity/explain?trigger=$trigger", ""),
	calls(1, "GET /v1/records/$type/$id?as_of=$n$n$n", ""),
	calls(1, "GET /v1/triggers/$trigger?as_of=$n$n$n", ""),
	calls(1, "GET /v1/audit/export?record=$type/$id&payloads=$bool", ""),
}
