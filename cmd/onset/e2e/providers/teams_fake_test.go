package providers_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
)

func init() { apps["teams"] = func(t *testing.T, r *rig) app { return newTeams(t, r) } }

const (
	teamsChannelID = "19:general@thread.tacv2"
	teamsChannel   = "/teams/team-1/channels/" + teamsChannelID + "/messages"
	teamsChatID    = "19:one@thread.v2"
	teamsAllChats  = "/users/" + graphUser + "/chats/getAllMessages"
)

func teamsChat(id string) string { return "/chats/" + id + "/messages" }

// teamsFake keeps each message's channel or chat in its member "in".
type teamsFake struct {
	*graphFake
	now      func() time.Time
	standing []*teamsSubscription
	sent     []teamsPush
	made     int
	reads    int           // of anything but subscriptions
	longest  time.Duration // that it grants
	unlisted int           // how many lists of subscriptions lag behind
	closed   string        // a chat that the user has been put out of
	muted    bool
	unpaged  bool // it refuses its own links to later pages
}

type teamsSubscription struct {
	ID           string    `json:"id"`
	Resource     string    `json:"resource"`
	ChangeType   string    `json:"changeType"`
	URL          string    `json:"notificationUrl"`
	LifecycleURL string    `json:"lifecycleNotificationUrl"`
	ClientState  string    `json:"clientState"`
	Expiry       time.Time `json:"expirationDateTime"`
}

type teamsPush struct {
	url  string
	body []byte
}

func newTeams(t *testing.T, r *rig) *teamsFake {
	f := &teamsFake{graphFake: newGraph(newFake(t, "teams")), now: r.Clock.Now, longest: 72 * time.Hour}
	f.read("/me/joinedTeams", func(*http.Request) []object { return []object{{"id": "team-1", "displayName": "Support"}} })
	f.read("/teams/team-1/channels", func(*http.Request) []object { return []object{{"id": teamsChannelID, "displayName": "General"}} })
	f.read(teamsChannel, f.threads)
	f.read(teamsChannel+"/{id}/replies", func(r *http.Request) []object { return f.replies(r.PathValue("id")) })
	f.read("/me/chats", f.chats)
	f.read("/chats/{id}/messages", f.chatMessages)
	f.HandleFunc("GET /chats/{id}", func(w http.ResponseWriter, r *http.Request) {
		f.reads++
		answer(w, http.StatusOK, object{"id": r.PathValue("id"), "topic": "Rota", "chatType": "group"})
	})
	f.HandleFunc("GET /subscriptions", f.listSubscriptions)
	f.HandleFunc("POST /subscriptions", f.subscribe)
	f.HandleFunc("/subscriptions/{id}", f.changeSubscription)
	return f
}

func (f *teamsFake) read(path string, list func(*http.Request) []object) {
	f.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		switch f.reads++; {
		case f.closed != "" && r.PathValue("id") == f.closed:
			graphError(w, http.StatusForbidden, "Forbidden", "InsufficientPrivileges")
		case f.unpaged && r.FormValue("$skiptoken") != "":
			graphError(w, http.StatusBadRequest, "BadRequest", "The skip token is not valid.")
		default:
			f.page(w, r, list(r))
		}
	})
}

func (f *teamsFake) messages(in string, replyTo any) []object {
	all := slices.DeleteFunc(f.present(), func(m object) bool { return m["in"] != in || m["replyToId"] != replyTo })
	return graphNewest(all, graphTime("lastModifiedDateTime"))
}

func (f *teamsFake) replies(id string) []object { return f.messages(teamsChannel, id) }

// threads are sorted by the last change of a message or its replies, of which only the first page is beside it.
func (f *teamsFake) threads(*http.Request) (threads []object) {
	for _, root := range f.messages(teamsChannel, nil) {
		replies := f.replies(root["id"].(string))
		page, next := pageOf(replies, "")
		thread := graphWith(root, object{"replies": page, "last": graphNewest(append(replies, root), graphTime("lastModifiedDateTime"))[0]["lastModifiedDateTime"]})
		if next != "" {
			thread["replies@odata.nextLink"] = fmt.Sprint(f.URL, teamsChannel, "/", root["id"], "/replies?$skiptoken=", next)
		}
		threads = append(threads, thread)
	}
	slices.Reverse(threads)
	return graphNewest(threads, graphTime("last"))
}

func (f *teamsFake) chats(*http.Request) (chats []object) {
	for _, m := range graphNewest(f.present(), graphTime("createdDateTime")) {
		id, isChat := strings.CutPrefix(strings.TrimSuffix(m["in"].(string), "/messages"), "/chats/")
		if isChat && !slices.ContainsFunc(chats, func(c object) bool { return c["id"] == id }) {
			chats = append(chats, object{"id": id, "chatType": "oneOnOne", "lastMessagePreview": m, "members": []object{{"displayName": "Desk"}}})
		}
	}
	return chats
}

// chatMessages ignores a filter that comes without its order.
func (f *teamsFake) chatMessages(r *http.Request) []object {
	after, _ := time.Parse(time.RFC3339, strings.TrimPrefix(r.FormValue("$filter"), "lastModifiedDateTime gt "))
	return slices.DeleteFunc(f.messages(teamsChat(r.PathValue("id")), nil), func(m object) bool {
		return r.FormValue("$orderby") == "lastModifiedDateTime desc" && !graphTime("lastModifiedDateTime")(m).After(after)
	})
}

func (f *teamsFake) live() []*teamsSubscription {
	f.standing = slices.DeleteFunc(f.standing, func(s *teamsSubscription) bool { return s.Expiry.Before(f.now()) })
	return f.standing
}

func (f *teamsFake) listSubscriptions(w http.ResponseWriter, r *http.Request) {
	all := []object{{"id": "foreign-1", "resource": "/me/events", "notificationUrl": nil}, {"id": "foreign-2", "notificationUrl": "https://example.com/"}}
	if f.unlisted--; f.unlisted < 0 {
		for _, s := range f.live() {
			all = append(all, object{"id": s.ID, "resource": s.Resource, "notificationUrl": s.URL, "expirationDateTime": s.Expiry, "clientState": nil})
		}
	}
	f.page(w, r, all)
}

func (f *teamsFake) subscribe(w http.ResponseWriter, r *http.Request) {
	s := &teamsSubscription{}
	switch err := json.NewDecoder(r.Body).Decode(s); {
	case err != nil || s.ChangeType != "created" || len(s.ClientState) > 128 || s.Expiry.Sub(f.now()) > 72*time.Hour:
		graphError(w, http.StatusBadRequest, "InvalidRequest", "The subscription is not valid.")
	case slices.ContainsFunc(f.live(), func(other *teamsSubscription) bool { return other.Resource == s.Resource }):
		graphError(w, http.StatusConflict, "Conflict", "Subscription already exists for the requested combination")
	case !teamsValidates(s.URL) || !teamsValidates(s.LifecycleURL):
		graphError(w, http.StatusBadRequest, "ValidationError", "Subscription validation request failed.")
	default:
		f.made++
		s.ID, f.standing = fmt.Sprint("subscription-", f.made), append(f.standing, s)
		f.grant(w, http.StatusCreated, s)
	}
}

func (f *teamsFake) grant(w http.ResponseWriter, status int, s *teamsSubscription) {
	s.Expiry = slices.MinFunc([]time.Time{s.Expiry, f.now().Add(f.longest)}, time.Time.Compare)
	answer(w, status, s)
}

func teamsValidates(address string) bool {
	const token = "Validation: Testing <client> application reachability + more"
	response, err := http.Post(address+"?validationToken="+url.QueryEscape(token), "text/plain", nil)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode == http.StatusOK && string(body) == token && strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain")
}

func (f *teamsFake) changeSubscription(w http.ResponseWriter, r *http.Request) {
	switch i := slices.IndexFunc(f.live(), func(s *teamsSubscription) bool { return s.ID == r.PathValue("id") }); {
	case strings.HasPrefix(r.PathValue("id"), "foreign"):
		graphError(w, http.StatusForbidden, "Forbidden", "It is another app's.")
	case i < 0:
		graphError(w, http.StatusNotFound, "ResourceNotFound", "The object was not found.")
	case r.Method == http.MethodDelete:
		f.standing = slices.Delete(f.standing, i, i+1)
		w.WriteHeader(http.StatusNoContent)
	default:
		_ = json.NewDecoder(r.Body).Decode(f.standing[i])
		f.grant(w, http.StatusOK, f.standing[i])
	}
}

func teamsBatch(notifications ...object) []byte {
	body, _ := json.Marshal(object{"value": notifications})
	return body
}

// say posts a message, and notifies whatever subscribes to it.
func (f *teamsFake) say(in, text string, at time.Time, members ...object) (message object) {
	var pushes []teamsPush
	f.locked(func() {
		message = graphWith(object{
			"id": fmt.Sprint(1900000000000 + len(f.changed)), "in": in, "scope": in, "messageType": "message", "createdDateTime": at, "lastModifiedDateTime": at,
			"from": object{"user": object{"id": "user-2", "displayName": "Colleague"}, "application": nil}, "body": object{"contentType": "text", "content": text},
		}, members...)
		f.changed = append(f.changed, message)
		for _, s := range f.live() {
			if !f.muted && (s.Resource == in || s.Resource == teamsAllChats && in != teamsChannel) {
				pushes = append(pushes, teamsPush{s.URL, teamsBatch(object{"subscriptionId": s.ID, "clientState": s.ClientState, "changeType": "created"})})
			}
		}
		f.sent = append(f.sent, pushes...)
	})
	teamsSend(pushes)
	return message
}

func teamsSend(pushes []teamsPush) {
	for _, p := range pushes {
		pushTo(p.url, p.body)
	}
}

// unannounced runs say without its notifications.
func (f *teamsFake) unannounced(say func()) {
	f.locked(func() { f.muted = true })
	say()
	f.locked(func() { f.muted = false })
}

func (*teamsFake) settings(event string) string {
	if event == "new_chat_message" {
		return `{"chat":"` + teamsChatID + `"}`
	}
	return `{"team":"team-1","channel":"` + teamsChannelID + `"}`
}

func (f *teamsFake) happen(event, mark string, at time.Time) {
	switch event {
	case "new_channel_message":
		f.say(teamsChannel, mark, at)
	case "new_channel_reply":
		f.unannounced(func() { f.say(teamsChannel, "An old thread", time.Unix(0, 0), object{"id": "thread"}) })
		f.say(teamsChannel, mark, at, object{"replyToId": "thread"})
	default:
		f.say(teamsChat(teamsChatID), mark, at)
	}
}

func (f *teamsFake) redeliver() {
	var pushes []teamsPush
	f.locked(func() { pushes, f.sent = f.sent, nil })
	teamsSend(pushes)
}

func (f *teamsFake) subscribed() (all []teamsSubscription) {
	f.locked(func() {
		for _, s := range f.live() {
			all = append(all, *s)
		}
	})
	return all
}

func (f *teamsFake) subscriptions() int { return len(f.subscribed()) }
func (f *teamsFake) expire()            { f.locked(func() { f.standing = nil }) }

// readsDuring counts the reads of Teams while something goes on.
func (f *teamsFake) readsDuring(going func()) (reads int) {
	f.locked(func() { f.reads = 0 })
	going()
	f.locked(func() { reads = f.reads })
	return reads
}
