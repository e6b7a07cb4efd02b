package ui

import "regexp"

// rewordings turn the parts of a message that name the API into the names of the console's pages. The engine words its
// messages once, for programs, and some of them are stored in the log. A test finds any that this list misses.
var rewordings = []struct {
	api     *regexp.Regexp
	console string
}{
	{regexp.MustCompile(`GET /v1/(triggers|modules|accounts|forms) lists them`), "see the list of $1"},
	{regexp.MustCompile(`GET /v1/sources has`), "the trigger's page has"},
	{regexp.MustCompile(`GET /v1/providers lists its fields`), "the trigger's editor lists its fields"},
	{regexp.MustCompile(`,? with PUT /v1/workflows/\S+/setup`), " under Workflows, My setups"},
	{regexp.MustCompile(`save it with PUT /v1/workflows/\S+`), "make it under Workflows"},
	{regexp.MustCompile(`with PUT /v1/secrets/\S+`), "under Workflows, Secrets"},
	{regexp.MustCompile(`with PUT /v1/connected-modules/[^\s.]+`), "under Modules"},
	{regexp.MustCompile(`,? with PUT /v1/providers/\S+/app`), " under Accounts, Apps"},
	{regexp.MustCompile(`with PUT /v1/accounts/\S+`), "under Accounts"},
	{regexp.MustCompile(`use POST /v1/accounts/\S+/authorize`), "choose the tab OAuth2"},
	{regexp.MustCompile(`with PUT /v1/record-types/\S+`), "under Records, in the type's Declaration"},
	{regexp.MustCompile(`with PATCH /v1/workspace( \{.*\})?`), "under Settings"},
	{regexp.MustCompile(`DELETE /v1/workspaces/\S+ deletes and erases it`), "delete it first"},
	{regexp.MustCompile(`save the trigger with \?draft=true`), "keep the trigger for the next publish"},
	{regexp.MustCompile(`disconnect it with \?force=true`), "open Disconnect again and confirm"},
	{regexp.MustCompile(`a write with \?triggers=off fires nothing, short of a replay with include_silent`), "a write that was made with triggers off fires nothing, unless a replay includes it"},
	{regexp.MustCompile(`with \?id= or --id`), "in the field for it"},
	{regexp.MustCompile(`name its encoding, as in --encoding .*`), "name its encoding, such as windows-1252"},
	{regexp.MustCompile(`context deadline exceeded( \(Client\.Timeout[^)]*\))?`), "no answer came in time"},
}

// Plainly words one of the engine's messages for the console, which has pages where the API has routes.
func Plainly(message string) string {
	for _, r := range rewordings {
		message = r.api.ReplaceAllString(message, r.console)
	}
	return message
}
