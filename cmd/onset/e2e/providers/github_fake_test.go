package providers_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

func init() { apps["github"] = func(t *testing.T, r *rig) app { return newGitHub(t, r) } }

const githubRepository = "/repos/acme/site"

// github has the one repository acme/site. Like the real one it delivers once, and lets a URL have a second hook.
type github struct {
	*fake
	now    func() time.Time
	hooks  []*githubHook
	listed map[string][]object // by the path under the repository, newest first
	serial int
	// before sees each request that has a good token, and says whether it has answered it.
	before func(http.ResponseWriter, *http.Request) bool
}

type githubHook struct {
	ID     int               `json:"id"`
	Name   string            `json:"name"`
	Active bool              `json:"active"`
	Events []string          `json:"events"`
	Config map[string]string `json:"config"`

	attempts []githubAttempt // newest first
}

type githubAttempt struct {
	ID     int       `json:"id"`
	GUID   string    `json:"guid"`
	Event  string    `json:"event"`
	Status string    `json:"status"`
	Code   int       `json:"status_code"`
	At     time.Time `json:"delivered_at"`

	body []byte
}

func newGitHub(t *testing.T, r *rig) *github {
	f := &github{fake: newFake(t, "github"), now: r.Clock.Now, listed: map[string][]object{}}
	for id := range pageSize { // other people's, which fill the first page
		f.hooks = append(f.hooks, &githubHook{ID: 1_000_000 + id, Config: map[string]string{}})
	}
	f.tooFast = func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-RateLimit-Remaining", "0")
		w.Header().Set("X-RateLimit-Reset", fmt.Sprint(time.Now().Unix()+600))
		answer(w, http.StatusForbidden, object{"message": "API rate limit exceeded"})
	}
	f.route("GET /user", func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, githubUser) })
	f.route("GET /user/repos", func(w http.ResponseWriter, r *http.Request) {
		githubPage(w, r, []object{{"full_name": "acme/a"}, {"full_name": "acme/b"}, f.about()})
	})
	f.route("GET "+githubRepository, func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, f.about()) })
	f.route("GET "+githubRepository+"/issues/7", func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, githubTopic) })
	f.route("GET "+githubRepository+"/{list...}", func(w http.ResponseWriter, r *http.Request) { githubPage(w, r, f.listed[r.PathValue("list")]) })
	f.hookRoutes()
	return f
}

var (
	githubUser  = object{"id": 1, "login": "dev"}
	githubTopic = object{"number": 7, "title": "A title", "labels": []object{{"name": "bug"}}, "user": githubUser}
)

func (f *github) about() object {
	return object{"full_name": "acme/site", "default_branch": "main", "stargazers_count": 3, "permissions": object{"admin": true}, "pushed_at": f.now().Unix()}
}

func (f *github) route(pattern string, handler http.HandlerFunc) {
	f.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if f.before == nil || !f.before(w, r) {
			handler(w, r)
		}
	})
}

func githubPage[T any](w http.ResponseWriter, r *http.Request, all []T) {
	page, next := pageOf(all, r.FormValue("cursor"))
	if next != "" {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?cursor=%s>; rel="next"`, r.Host, r.URL.Path, next))
	}
	answer(w, http.StatusOK, page)
}

func (f *github) hookRoutes() {
	f.route("GET "+githubRepository+"/hooks", func(w http.ResponseWriter, r *http.Request) { githubPage(w, r, f.hooks) })
	f.route("POST "+githubRepository+"/hooks", func(w http.ResponseWriter, r *http.Request) {
		f.serial++
		if hook := (&githubHook{ID: f.serial}); hook.set(w, r) {
			f.hooks = append(f.hooks, hook)
			f.send(hook, githubAttempt{GUID: fmt.Sprint("ping-", hook.ID), Event: "ping", body: []byte(`{"zen":"Hello"}`)})
		}
	})
	f.hookRoute("PATCH", "", func(w http.ResponseWriter, r *http.Request, hook *githubHook) { hook.set(w, r) })
	f.hookRoute("DELETE", "", func(w http.ResponseWriter, _ *http.Request, hook *githubHook) {
		f.hooks = slices.DeleteFunc(f.hooks, func(h *githubHook) bool { return h == hook })
		w.WriteHeader(http.StatusNoContent)
	})
	f.hookRoute("GET", "/deliveries", func(w http.ResponseWriter, r *http.Request, hook *githubHook) { githubPage(w, r, hook.attempts) })
	f.hookRoute("POST", "/deliveries/{delivery}/attempts", func(w http.ResponseWriter, r *http.Request, hook *githubHook) {
		f.send(hook, hook.attempts[slices.IndexFunc(hook.attempts, func(a githubAttempt) bool { return fmt.Sprint(a.ID) == r.PathValue("delivery") })])
		answer(w, http.StatusAccepted, object{})
	})
}

func (f *github) hookRoute(method, below string, handler func(http.ResponseWriter, *http.Request, *githubHook)) {
	f.route(method+" "+githubRepository+"/hooks/{id}"+below, func(w http.ResponseWriter, r *http.Request) {
		if i := slices.IndexFunc(f.hooks, func(h *githubHook) bool { return fmt.Sprint(h.ID) == r.PathValue("id") }); i >= 0 {
			handler(w, r, f.hooks[i])
		} else {
			http.NotFound(w, r)
		}
	})
}

// set replaces the whole config, secret and all.
func (h *githubHook) set(w http.ResponseWriter, r *http.Request) bool {
	h.Config = nil
	body := json.NewDecoder(r.Body)
	body.DisallowUnknownFields()
	if err := body.Decode(h); err != nil || h.Config["content_type"] != "json" {
		answer(w, http.StatusUnprocessableEntity, object{"message": fmt.Sprint(err)})
		return false
	}
	answer(w, http.StatusOK, h)
	return true
}

func hexHMAC(secret string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return hex.EncodeToString(mac.Sum(nil))
}

// pushTo posts with headers as names and values in turn, and gives the status, or zero if nothing answers.
func pushTo(address string, body []byte, headers ...string) int {
	request, err := http.NewRequest(http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return 0
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func (a githubAttempt) to(address, secret string) int {
	return pushTo(address, a.body, "X-GitHub-Event", a.Event, "X-GitHub-Delivery", a.GUID, "X-Hub-Signature-256", "sha256="+hexHMAC(secret, a.body))
}

func (f *github) send(hook *githubHook, a githubAttempt) int {
	f.serial++
	a.ID, a.At, a.Status = f.serial, f.now(), "OK"
	if a.Code = a.to(hook.Config["url"], hook.Config["secret"]); a.Code != http.StatusOK {
		a.Status = fmt.Sprint("Invalid HTTP Response: ", a.Code)
	}
	hook.attempts = slices.Insert(hook.attempts, 0, a)
	return a.Code
}

func (f *github) attempt(event string, payload object) githubAttempt {
	f.serial++
	if payload["repository"] = f.about(); payload["sender"] == nil {
		payload["sender"] = githubUser
	}
	body, _ := json.MarshalIndent(payload, "", " ")
	return githubAttempt{GUID: fmt.Sprint("guid-", f.serial), Event: event, body: body}
}

// emit delivers to the hooks that want the event, and gives how they answered.
func (f *github) emit(event string, payload object) (statuses []int) {
	f.locked(func() {
		attempt := f.attempt(event, payload)
		for _, hook := range f.hooks {
			if hook.Active && slices.Contains(hook.Events, event) {
				statuses = append(statuses, f.send(hook, attempt))
			}
		}
	})
	return statuses
}

func (f *github) list(path string, thing object) {
	f.locked(func() { f.listed[path] = slices.Insert(f.listed[path], 0, thing) })
}

func githubPush(ref string, messages ...string) object {
	var commits []object
	for _, message := range messages {
		commits = append(commits, object{"id": "sha-" + message, "message": message, "timestamp": "2020-01-01T00:00:00+02:00", "added": []string{"a.go"}})
	}
	head := commits[len(commits)-1]
	return object{"ref": ref, "after": head["id"], "commits": commits, "head_commit": head}
}

func (f *github) happen(event, mark string, at time.Time) {
	thing := maps.Clone(githubTopic)
	thing["body"], thing["created_at"], thing["draft"] = mark, at, false
	switch kind, action, _ := strings.Cut(strings.Replace(event, "pull_request", "pull", 1), "_"); {
	case event == "push" || event == "new_commit":
		f.list("commits", object{"sha": "sha-" + mark, "commit": object{"message": mark}, "author": nil})
		f.emit("push", githubPush("refs/heads/main", mark))
	case event == "issue_comment":
		thing["issue_url"] = f.URL + githubRepository + "/issues/7"
		f.list("issues/comments", thing)
		f.emit(event, object{"action": "created", "issue": githubTopic, "comment": thing})
	case kind == "issue":
		thing["closed_at"] = map[string]*time.Time{"closed": &at}[action]
		f.list("issues", thing)
		f.list("issues", object{"pull_request": object{}})
		f.emit("issues", object{"action": action, "issue": thing})
	case kind == "pull":
		thing["merged_at"] = map[string]*time.Time{"merged": &at}[action]
		f.list("pulls", thing)
		f.emit("pull_request", object{"action": strings.Replace(action, "merged", "closed", 1), "pull_request": thing})
	case kind == "release":
		thing["published_at"] = at
		f.list("releases", thing)
		f.list("releases", object{"draft": true})
		f.emit(kind, object{"action": action, "release": thing})
	default:
		f.list("events", object{"type": "WatchEvent", "actor": object{"login": mark}, "created_at": at})
		f.emit("star", object{"action": "created", "starred_at": at, "sender": object{"login": mark}})
	}
}

func (*github) settings(string) string { return `{"repository":"acme/site"}` }

// own gives copies of the hooks that are not other people's.
func (f *github) own() (hooks []githubHook) {
	f.locked(func() {
		for _, hook := range f.hooks[pageSize:] {
			hooks = append(hooks, *hook)
		}
	})
	return hooks
}

func (f *github) subscriptions() int { return len(f.own()) }
func (f *github) expire()            { f.locked(func() { f.hooks = f.hooks[:pageSize] }) }

func (f *github) redeliver() {
	f.locked(func() {
		for _, hook := range f.hooks {
			for _, attempt := range slices.Backward(slices.Clone(hook.attempts)) {
				f.send(hook, attempt)
			}
		}
	})
}

// intercept sets before.
func (f *github) intercept(before func(http.ResponseWriter, *http.Request) bool) {
	f.locked(func() { f.before = before })
}
