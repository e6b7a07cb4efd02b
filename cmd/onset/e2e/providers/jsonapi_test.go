package providers_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func init() { apps["json_api"] = func(t *testing.T, _ *rig) app { return newTickets(t) } }

// tickets lists its items oldest first, in each of the ways that APIs page.
type tickets struct {
	*fake
	items []any
}

func newTickets(t *testing.T) *tickets {
	f := &tickets{fake: newFake(t, "json_api")}
	f.HandleFunc("GET /tickets", func(w http.ResponseWriter, r *http.Request) {
		page, next := pageOf(f.items, r.FormValue("after"))
		answer(w, http.StatusOK, object{"data": page, "meta": object{"next": next}})
	})
	f.HandleFunc("GET /linked", func(w http.ResponseWriter, r *http.Request) {
		page, next := pageOf(f.items, r.FormValue("after"))
		if next != "" {
			w.Header().Set("Link", `</linked>; rel="first", </linked?after=`+next+`>; rel="next"`)
		}
		answer(w, http.StatusOK, page)
	})
	f.HandleFunc("GET /numbered", func(w http.ResponseWriter, r *http.Request) {
		number, newest := 0, slices.Clone(f.items)
		_, _ = fmt.Sscan(r.FormValue("p"), &number)
		slices.Reverse(newest)
		page, _ := pageOf(newest, fmt.Sprint((number-1)*pageSize))
		answer(w, http.StatusOK, page)
	})
	return f
}

func (f *tickets) add(items ...any) { f.locked(func() { f.items = append(f.items, items...) }) }

func (f *tickets) settings(event string) string {
	version := ""
	if event != "new_item" {
		version = `,"version_field":"at"`
	}
	return `{"url":"` + f.URL + `/tickets","items_path":"data","next_path":"meta.next","cursor_param":"after"` + version + `}`
}

func (f *tickets) happen(_, mark string, at time.Time) { f.add(object{"id": mark, "at": at}) }

// onTickets connects the account "desk", and saves a trigger on new tickets.
func (r *rig) onTickets(f *tickets, name string, members ...string) {
	r.OK("PUT /v1/accounts/desk", f.account())
	r.listen(name, "json_api", "new_item", append(members, `"account":"desk","settings":`+f.settings("new_item"))...)
}

func (r *rig) poll() { r.After(2*time.Minute + time.Second) }

func TestEachWayOfPagingGivesRunsOldestFirst(t *testing.T) {
	r, f := newRig(t), newTickets(t)
	f.add(object{"id": 0})
	r.onTickets(f, "cursor")
	r.listen("linked", "json_api", "new_item", `"account":"desk","settings":{"url":"`+f.URL+`/linked"}`)
	r.listen("numbered", "json_api", "new_item", `"account":"desk","settings":{"url":"`+f.URL+`/numbered","page_param":"p","order":"newest_first"}`)

	f.add(object{"id": 9007199254740992}, object{"id": 9007199254740993}, object{"id": "a/b"}, 7)
	r.poll()

	for _, trigger := range []string{"cursor", "linked", "numbered"} {
		require.Equal(t, []string{`{"id":9007199254740992}`, `{"id":9007199254740993}`, `{"id":"a/b"}`, `{"value":7}`}, r.inputs(trigger), trigger)
	}
}

func TestPollsGoOnAfterAnIdleWorkspaceHadItsClockAhead(t *testing.T) {
	r, f := newRig(t), newTickets(t)
	r.onTickets(f, "triage")
	r.After(20 * time.Minute)
	r.After(-20 * time.Minute)

	f.add(object{"id": 1})
	r.poll()

	require.Empty(t, r.Get("/v1/audit/export?type=clock.jumped").Body, "the poll appended nothing while the clock was ahead")
	require.Equal(t, []string{`{"id":1}`}, r.inputs("triage"))
}

func TestAnItemDatedTomorrowHidesNoLaterOne(t *testing.T) {
	r, f := newRig(t), newTickets(t)
	r.onTickets(f, "triage")

	f.happen("", "tomorrow", r.Clock.Now().Add(24*time.Hour))
	r.poll()
	f.happen("", "now", r.Clock.Now())
	r.poll()

	require.Equal(t, []string{"now", "tomorrow"}, r.Runs().Texts("items.#.input.id"))
}

func TestAnItemWithoutAnIDIsAVisibleErrorAndBlocksNothing(t *testing.T) {
	r, f := newRig(t), newTickets(t)
	r.onTickets(f, "triage")

	f.add(object{"id": 1}, object{"key": 2}, object{"id": 3})
	r.poll()
	r.poll()

	require.Equal(t, []string{`{"id":1}`, `{"id":3}`}, r.inputs("triage"))
	shown := r.trigger("triage")
	require.Equal(t, []string{"unreadable_item"}, shown.Texts("sources.0.gaps.#.reason"))
	require.Contains(t, shown.Text("last_error.message"), "check id_field")
}

func TestANextPathThatNeverMatchesIsShownOnce(t *testing.T) {
	r, f := newRig(t), newTickets(t)
	f.add(object{"id": 1})
	r.OK("PUT /v1/accounts/desk", f.account())

	saved := r.listen("triage", "json_api", "new_item", `"account":"desk","settings":{"url":"`+f.URL+`/tickets","items_path":"data","next_path":"meta.nxt"}`)
	f.add(object{"id": 2})
	r.poll()

	require.Contains(t, saved.Text("last_error.message"), `no reply has had next_path "meta.nxt"`)
	require.Len(t, r.trigger("triage").Texts("sources.0.gaps"), 1)
	require.Equal(t, []string{`{"id":2}`}, r.inputs("triage"))
}

func TestAReplyThatIsNoListIsAnErrorAndNotAnEmptyOne(t *testing.T) {
	r, f := newRig(t), newTickets(t)
	f.HandleFunc("GET /login", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) })
	f.HandleFunc("GET /echo", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.Header.Get("Authorization"), http.StatusBadRequest)
	})
	r.OK("PUT /v1/accounts/desk", f.account())

	for url, problem := range map[string]string{
		f.URL + "/tickets":          `no list at items_path ""`,
		f.URL + "/login":            "not JSON",
		f.URL + "/echo":             "400 Bad Request: Bearer [redacted]",
		newTickets(t).URL + "/list": "its credentials are not sent to",
	} {
		saved := r.listen("triage", "json_api", "new_item", `"account":"desk","settings":{"url":"`+url+`"}`)
		require.Equal(t, "failing", saved.Text("sources.0.status"))
		require.Contains(t, saved.Text("last_error.message"), problem)
	}
}
