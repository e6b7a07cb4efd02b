package edges_test

import "strings"

// A $word in these requests stands for a piece of furniture.

const (
	password = `"password":"correct horse battery"`
	period   = `"from":"2030-01-07T00:00:00Z","to":"2030-01-07T09:00:00Z"`
	retry    = `"retry":{"for":"1h","max_backoff":"10m"}`
	when     = `"when":{"conditions":[{"field":"total","op":"gt","value":1}]}`
	fields   = `"fields":[{"name":"total","type":"number"}]`

	oneStep  = `{"steps":[{"id":"work","kind":"worker"}]}`
	sale     = `{"total":5,"due":"2030-01-07T00:00:00Z","revision":"2030-01-07T00:00:00Z","client":7}`
	saleType = `{"fields":{"total":{"type":"number"},"due":{"type":"date"},"client":{"references":"crm/client"}},"retention":"30d"}`
	account  = `{"provider":"json_api","token":"a token","settings":{"base_url":"$receiver"}}`
	app      = `{"client_id":"an id","client_secret":"a secret","auth_url":"$receiver/authorize","token_url":"$receiver/token","base_url":"$receiver"}`
	settings = `{"enabled":true,"timezone":"UTC","min_schedule_interval":"5m","retention":"900d","run_quota":{"limit":1000000,"per":"day"},
		"sweep":{"enabled":true,"at":"03:00","max_age":"3d","min_age":"6h"},"model":{"url":"$receiver","models":["small"]},
		"sso_groups":{"ops":"admin"},"member_hosts":["127.0.0.1"]}`

	watch    = `{"workflow":"flow","kind":"activity","connection":"shop","type":"sale"}`
	schedule = `{"workflow":"flow","kind":"schedule","cron":"0 3 1 1 *","timezone":"Pacific/Kiritimati","jitter":"1m"}`
	event    = `{"workflow":"flow","kind":"event","provider":"json_api","event":"new_item","account":"desk","interval":"24h","settings":{"url":"$receiver/items"}}`
	module   = `{"workflows":{"pay":` + oneStep + `},"triggers":{"returns":{"workflow":"pay","kind":"activity","connection":"store","type":"return"}}}`
)

func with(object, members string) string {
	return strings.TrimSuffix(object, "}") + "," + members + "}"
}

var triggers = []string{
	with(watch, when+`,"apply_from":"2030-01-01T00:00:00Z","requeue_if":"record.total == 6","requeue_limit":"1h"`),
	with(watch, `"throttle":{"limit":1,"period":"1h"},"concurrency":{"limit":1}`),
	with(watch, `"debounce":{"period":"1s","max_wait":"1h"}`),
	with(watch, `"when":{"conditions":[{"field":"total","op":"exists"}],"for":"1h"},"count":{"at_least":2,"within":"1h"},"cancel_if":"true"`),
	`{"workflow":"flow","kind":"date","connection":"shop","type":"sale","field":"due","offset":"-3d","time":"09:00","timezone":"Pacific/Kiritimati","repeat":"yearly"}`,
	with(schedule, `"starts_at":"2030-01-01T00:00:00Z","ends_at":"2040-01-01T00:00:00Z"`),
	`{"workflow":"flow","kind":"schedule","repeat":{"every":"month","day":1,"at":"09:00"}}`,
	`{"workflow":"flow","kind":"api",` + fields + `}`,
	`{"workflow":"flow","kind":"form",` + fields + `,"questions":[{"field":"total","label":"How much?"}]}`,
	`{"workflow":"flow","kind":"public_form",` + fields + `}`,
	`{"workflow":"flow","kind":"threshold","connections":["ads"],"from":"2030-01-01","to":"2030-01-07","when":{"conditions":[{"field":"spend","op":"gt","value":500}]}}`,
	`{"workflow":"flow","kind":"threshold","connections":["ads"],"window":"7d","when":{"conditions":[{"field":"spend","op":"gt","value":500}]}}`,
	event,
}

var workflows = []string{
	`{"steps":[{"id":"a","kind":"worker",` + retry + `}]}`,
	`{"steps":[{"id":"a","kind":"sleep","for":"1h"},{"id":"b","kind":"wait","until":"true","timeout":"1h"},{"id":"c","kind":"approval","timeout":"1h"}]}`,
	`{"steps":[{"id":"a","kind":"filter","if":"true"}]}`,
	`{"steps":[{"id":"a","kind":"http","url":"$receiver/hook","timeout":"5s","headers":{"X-Note":"a"},` + retry + `}]}`,
	`{"steps":[{"id":"a","kind":"publish","broker":"nats://$closing","topic":"sales","timeout":"1s",` + retry + `}]}`,
	`{"steps":[{"id":"a","kind":"record","connection":"shop","type":"note","record_id":"1","merge":{"a":1}}]}`,
	`{"steps":[{"id":"a","kind":"bulk","connection":"crm","type":"client","workflow":"flow"}]}`,
}

// bodies are valid, and the walk changes one or two values in them at a time. An operation without one is sent {}.
var bodies = map[string][]string{
	"POST /hooks/{workspace}/connections/{name}":     {sale},
	"POST /hooks/{workspace}/{name}":                 {sale},
	"PUT /v1/accounts/{name}":                        {account},
	"POST /v1/accounts/{name}/authorize":             {`{"provider":"$provider"}`},
	"POST /v1/accounts/{name}/choices":               {`{"event":"new_item","setting":"url"}`},
	"POST /v1/accounts/{name}/swap":                  {`{"to":"desk"}`},
	"POST /v1/activities/{id}/replay":                {`{"trigger":"watch"}`},
	"POST /v1/apply":                                 {`{"dry_run":true,"record_types":{"shop/sale":` + saleType + `},"workflows":{"applied":` + oneStep + `},"triggers":{"applied":` + watch + `}}`},
	"PUT /v1/connected-modules/{name}":               {`{"connections":{"store":"shop"}}`},
	"POST /v1/changes":                               {`{"changes":[{"connection":"shop","type":"sale","id":"$unused","version":2,"data":` + sale + `},{"connection":"shop","type":"sale","id":1,"delete":true}]}`},
	"PUT /v1/connections/{name}":                     {listed},
	"POST /v1/connections/{name}/check":              {listed},
	"POST /v1/consents":                              {`{"state":"$consent","code":"a code"}`},
	"POST /v1/forms/{name}":                          {`{"input":{"total":5,"due":"2030-01-07"}}`},
	"POST /v1/keys":                                  {`{"name":"a key","role":"viewer","expires_at":"2100-01-01T00:00:00Z"}`},
	"PUT /v1/me/password":                            {`{"current":"correct horse battery",` + password + `}`},
	"POST /v1/members":                               {`{"name":"$unused","role":"viewer",` + password + `}`},
	"PATCH /v1/members/{member}":                     {`{"role":"admin"}`},
	"PUT /v1/modules/{name}":                         {module},
	"PUT /v1/providers/{name}/app":                   {app},
	"PUT /v1/record-types/{connection}/{type}":       {saleType, `{"version_field":"revision"}`},
	"POST /v1/records/{connection}/{type}":           {`[` + with(sale, `"id":"$unused"`) + `]`},
	"PUT /v1/records/{connection}/{type}/{id}":       {sale},
	"PATCH /v1/records/{connection}/{type}/{id}":     {with(sale, `"note":"$unused"`)},
	"POST /v1/runs/claim":                            {`{"queue":"flow","lease":"1h","wait":"0s"}`},
	"POST /v1/runs/complete":                         {`{"results":[{$held,"status":"succeeded"}]}`, `{"results":[{$held,"status":"failed","error":"no"}]}`},
	"POST /v1/runs/extend":                           {`{"leases":[{$held}],"lease":"1h"}`},
	"POST /v1/runs/cancel":                           {`{"workflow":"flow","dry_run":true,` + period + `}`},
	"POST /v1/runs/rerun":                            {`{"workflow":"flow","dry_run":true,` + period + `}`},
	"POST /v1/runs/retry":                            {`{"workflow":"flow",` + period + `}`},
	"POST /v1/schedules/preview":                     {`{"cron":"0 3 * * *","timezone":"Pacific/Kiritimati"}`, `{"repeat":{"every":"hour","minute":5}}`},
	"PUT /v1/secrets/{name}":                         {`{"value":"a secret"}`},
	"POST /v1/sessions":                              {`{"name":"owner",` + password + `}`},
	"POST /v1/sign-in-links":                         {`{"name":"owner"}`},
	"POST /v1/signing-secret/rotate":                 {`{"overlap":"1h"}`},
	"POST /v1/sweep":                                 {`{` + period + `}`},
	"PUT /v1/triggers/{name}":                        triggers,
	"PATCH /v1/triggers/{name}":                      {triggers[0]},
	"POST /v1/triggers/{name}/backfill":              {`{` + period + `}`, `{"dry_run":true,` + period + `}`},
	"POST /v1/triggers/{name}/backtest":              {`{` + period + `,"trigger":{"apply_from":"2030-01-01T00:00:00Z",` + when + `}}`},
	"POST /v1/triggers/{name}/replay":                {`{` + period + `,"rate":1000}`},
	"POST /v1/triggers/{name}/test":                  {`{"sample":{"record":` + sale + `}}`},
	"PUT /v1/workflows/{name}":                       workflows,
	"POST /v1/workflows/{name}/run":                  {`{"at":"2031-01-01T00:00:00Z"}`, `{"delay":"1h"}`},
	"PUT /v1/workflows/{name}/setup":                 {`{"time":"07:30","timezone":"UTC"}`},
	"PATCH /v1/workspace":                            {settings},
	"POST /v1/workspaces":                            {`{"name":"$unused"}`},
	"POST /v1/syncs/{connection}/{type}/{id}/finish": {`{"force":true}`},
}

// names say what a path's parameters are. The longest beginning of the path counts.
var names = map[string]string{
	"/hooks/{workspace}/connections/":    "1 $webhook",
	"/v1/connections/{name}/renew-token": "$webhook",
	"/hooks/":                            "1 $hook",
	"/v1/accounts/":                      "$account",
	"/v1/accounts/{name}/authorize":      "code",
	"/v1/activities/":                    "$activity",
	"/v1/connected-modules/":             "$connected",
	"/v1/connections/":                   "$listed",
	"/v1/forms/":                         "form",
	"/v1/idempotency-keys/":              "furnished",
	"/v1/incidents/":                     "$run",
	"/v1/runs/{id}/retry":                "$failed",
	"/v1/runs/{id}/approve":              "$asking",
	"/v1/runs/{id}/reject":               "$asking",
	"/v1/keys/":                          "$key",
	"/v1/members/":                       "$member",
	"/v1/modules/":                       "refunds",
	"/v1/providers/":                     "$provider",
	"/v1/record-types/":                  "shop $type",
	"/v1/records/":                       "shop sale $record",
	"/v1/records/{connection}/{type}/{id}/suppression": "shop sale $erased",
	"/v1/runs/":                       "$run",
	"/v1/secrets/":                    "$secret",
	"/v1/sessions/":                   "$session",
	"/v1/syncs/":                      "shop full $sync",
	"/v1/tasks/":                      "$task",
	"/v1/triggers/":                   "$trigger",
	"/v1/triggers/{name}/backfill":    "clock",
	"/v1/triggers/{name}/latest":      "items",
	"/v1/triggers/{name}/renew-token": "link",
	"/v1/triggers/{name}/revoke-link": "link",
	"/v1/triggers/{name}/run":         "clock",
	"/v1/triggers/{name}/ticks":       "clock",
	"/v1/workflows/":                  "$workflow $person",
	"/v1/workspaces/{name}/eras":      "$deleted",
	"/v1/workspaces/":                 "$workspace",
}

// queries are the parameters that an operation needs, or that keep it short.
var queries = map[string]string{"GET /v1/activities/{id}/explain": "trigger=watch", "GET /v1/records/{connection}/{type}/{id}/explain": "trigger=watch", "GET /v1/audit/export": "to=200", "GET /v1/search": "q=1"}

func namesIn(path string) []string {
	longest := ""
	for beginning := range names {
		if strings.HasPrefix(path, beginning) && len(beginning) > len(longest) {
			longest = beginning
		}
	}
	return strings.Fields(names[longest])
}

const listed = `{"kind":"json_api","url":"$receiver/items","interval":"1h","map":{"type":"'item'"}}`
