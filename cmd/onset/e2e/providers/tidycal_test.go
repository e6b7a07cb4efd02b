package providers_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func init() { apps["tidycal"] = func(t *testing.T, _ *rig) app { return newTidyCal(t) } }

// tidycal lists bookings by their start, and does not say which page is the last.
type tidycal struct {
	*fake
	bookings []object
}

func newTidyCal(t *testing.T) *tidycal {
	f := &tidycal{fake: newFake(t, "tidycal")}
	f.HandleFunc("GET /me", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, object{"email": "host@example.com"})
	})
	f.HandleFunc("GET /booking-types", func(w http.ResponseWriter, r *http.Request) {
		tidycalPage(w, r, []object{{"id": 3}, {"id": 2}, {"id": 1}})
	})
	f.HandleFunc("GET /bookings", func(w http.ResponseWriter, r *http.Request) {
		from, _ := time.Parse(time.RFC3339, r.FormValue("starts_at"))
		found := slices.DeleteFunc(slices.Clone(f.bookings), func(b object) bool {
			return b["starts_at"].(time.Time).Before(from) || r.FormValue("cancelled") == "true" && b["cancelled_at"] == nil
		})
		slices.SortStableFunc(found, func(a, b object) int { return a["starts_at"].(time.Time).Compare(b["starts_at"].(time.Time)) })
		tidycalPage(w, r, found)
	})
	return f
}

func tidycalPage(w http.ResponseWriter, r *http.Request, all []object) {
	number := 1
	_, _ = fmt.Sscan(r.FormValue("page"), &number)
	page, _ := pageOf(all, fmt.Sprint((number-1)*pageSize))
	answer(w, http.StatusOK, object{"data": page})
}

func (f *tidycal) book(name string, at, start time.Time) (b object) {
	f.locked(func() {
		b = object{"id": len(f.bookings) + 1, "booking_type_id": 1, "contact": object{"name": name}, "starts_at": start, "created_at": at, "updated_at": at}
		f.bookings = append(f.bookings, b)
	})
	return b
}

func (f *tidycal) change(b object, at time.Time, field string, value any) {
	f.locked(func() { b[field], b["updated_at"] = value, at })
}

// happen moves a booking in from the past, as any other would have to be seen by a poll first.
func (f *tidycal) happen(event, mark string, at time.Time) {
	const week = 7 * 24 * time.Hour
	switch event {
	case "new_booking":
		f.book(mark, at, at.Add(week))
	case "cancelled_booking":
		f.change(f.book(mark, at.Add(-week), at.Add(week)), at, "cancelled_at", at)
	default:
		f.change(f.book(mark, at.Add(-2*week), at.Add(-week)), at, "starts_at", at.Add(week))
	}
}

func (*tidycal) settings(string) string { return `{"booking_type":"1"}` }

func TestTidyCalTellsNewCancelledAndMovedBookingsApart(t *testing.T) {
	r := newRig(t)
	f := newTidyCal(t)
	r.OK("PUT /v1/accounts/cal", f.account())
	noon := r.Clock.Now().Truncate(time.Hour).Add(100 * time.Hour)
	old := f.book("old", r.second(), noon)
	r.second()
	for _, event := range []string{"new", "cancelled", "rescheduled"} {
		r.listen(event, "tidycal", event+"_booking", `"account":"cal","settings":`+f.settings(event))
	}

	f.book("slow clock", r.Clock.Now().Add(-time.Minute), noon)
	f.change(f.book("other type", r.second(), noon), r.second(), "booking_type_id", 2)
	f.change(f.book("brief", r.second(), noon), r.second(), "cancelled_at", r.Clock.Now())
	f.change(old, r.second(), "meeting_url", "https://meet.example/1")
	r.poll()
	for _, start := range []time.Time{noon.Add(time.Hour), noon, noon.Add(time.Hour)} {
		f.change(old, r.second(), "starts_at", start)
		r.poll()
	}
	f.book("over before the next poll", r.second(), r.Clock.Now().Add(time.Hour))
	r.After(10 * 24 * time.Hour)
	r.poll()

	require.Equal(t, []string{"slow clock", "brief", "over before the next poll"}, r.field("new", "name"))
	require.Equal(t, []string{"brief"}, r.field("cancelled", "name"))
	first, second := noon.Format(time.RFC3339), noon.Add(time.Hour).Format(time.RFC3339)
	require.Equal(t, []string{first, second, first}, r.field("rescheduled", "previous_starts_at"))
}
