package providers_test

import (
	"net/http"
	"strings"
	"testing"
)

// googleFake is what the fakes of Google's APIs share: their errors, and permissions that can be withheld.
type googleFake struct {
	*fake
	withheld string // a scope
}

func newGoogleFake(t *testing.T, provider string) *googleFake {
	f := &googleFake{fake: newFake(t, provider)}
	f.unauthorized = func(w http.ResponseWriter, _ *http.Request) { googleError(w, http.StatusUnauthorized, "authError") }
	f.tooFast = func(w http.ResponseWriter, _ *http.Request) {
		googleError(w, http.StatusForbidden, "userRateLimitExceeded")
	}
	return f
}

func googleError(w http.ResponseWriter, status int, reason string) {
	answer(w, status, object{"error": object{"code": status, "message": reason, "errors": []object{{"reason": reason}}}})
}

// route serves a GET that needs a scope.
func (f *googleFake) route(path, scope string, serve http.HandlerFunc) {
	f.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		if scope != f.withheld {
			serve(w, r)
			return
		}
		answer(w, http.StatusForbidden, object{"error": object{"status": "PERMISSION_DENIED", "details": []object{{"reason": "ACCESS_TOKEN_SCOPE_INSUFFICIENT"}}}})
	})
}

// googlePage leaves out what is empty. Its first page holds nothing, and yet is not the last.
func googlePage(r *http.Request, name string, all []object) object {
	offset, started := strings.CutPrefix(r.FormValue("pageToken"), "page-")
	if !started && len(all) > pageSize {
		return object{"nextPageToken": "page-0"}
	}
	reply := object{}
	page, next := pageOf(all, offset)
	if len(page) > 0 {
		reply[name] = page
	}
	if next != "" {
		reply["nextPageToken"] = "page-" + next
	}
	return reply
}

// onGoogle connects the account "ann", and saves a trigger that has its event's name.
func (r *rig) onGoogle(f *googleFake, event, settings string) {
	r.OK("PUT /v1/accounts/ann", f.account())
	r.listen(event, f.provider, event, `"account":"ann","settings":`+settings)
}
