package providers_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// metaFake is the ad account 42, in New York. Like Meta, it says no with the status 400 and a code.
type metaFake struct {
	*fake
	ads      map[string]object
	rows     []object
	mostDays int
	mostRows int
	refusal  object // of each request for insights
}

func metaError(w http.ResponseWriter, refusal object) {
	answer(w, http.StatusBadRequest, object{"error": graphWith(object{"type": "OAuthException", "message": "No."}, refusal)})
}

func newMeta(t *testing.T) *metaFake {
	f := &metaFake{fake: newFake(t, "meta"), ads: map[string]object{}, mostDays: 100, mostRows: 1000}
	f.unauthorized = func(w http.ResponseWriter, _ *http.Request) { metaError(w, object{"code": 190, "error_subcode": 463}) }
	f.tooFast = func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Business-Use-Case-Usage", `{"42":[{"type":"ads_insights","call_count":100,"estimated_time_to_regain_access":19}]}`)
		metaError(w, object{"code": 80000, "error_subcode": 2446079})
	}
	f.HandleFunc("GET /act_42", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, object{"id": "act_42", "name": "Brand", "timezone_name": "America/New_York"})
	})
	f.HandleFunc("GET /act_42/insights", f.insights)
	f.HandleFunc("GET /act_42/ads", f.listAds)
	f.HandleFunc("GET /{id}", func(w http.ResponseWriter, r *http.Request) {
		if ad := f.ads[r.PathValue("id")]; ad != nil {
			answer(w, http.StatusOK, ad)
		} else {
			metaError(w, object{"code": 100, "error_subcode": 33})
		}
	})
	return f
}

func (f *metaFake) connection(settings string) string {
	var token string
	f.locked(func() { token = f.token() })
	return fmt.Sprintf(`{"provider":"meta","token":%q,"settings":{"base_url":%q,%s}}`, token, f.URL, settings)
}

func metaFilter(r *http.Request, field string) (values []string) {
	for _, value := range gjson.Get(r.FormValue("filtering"), `#(field=="`+field+`").value`).Array() {
		values = append(values, value.Str)
	}
	return values
}

// shows leaves out an archived or deleted ad unless its status is asked for.
func (f *metaFake) shows(r *http.Request, id string) bool {
	status, asked := f.ads[id]["effective_status"].(string), metaFilter(r, "ad.effective_status")
	return slices.Contains(asked, status) || asked == nil && status != "ARCHIVED" && status != "DELETED"
}

func (f *metaFake) insights(w http.ResponseWriter, r *http.Request) {
	since, until := gjson.Get(r.FormValue("time_range"), "since").Str, gjson.Get(r.FormValue("time_range"), "until").Str
	first, _ := time.Parse(time.DateOnly, since)
	switch limit, _ := strconv.Atoi(r.FormValue("limit")); {
	case f.refusal != nil:
		metaError(w, f.refusal)
	case r.FormValue("level") != "ad" || r.FormValue("time_increment") != "1" || since > until:
		metaError(w, object{"code": 100})
	case first.AddDate(0, 0, f.mostDays).Format(time.DateOnly) <= until && r.FormValue("after") != "":
		metaError(w, object{"code": 100, "error_subcode": 1487534})
	case limit > f.mostRows:
		answer(w, http.StatusInternalServerError, object{"error": object{"code": 1, "message": "Please reduce the amount of data you're asking for, then retry your request"}})
	default:
		f.page(w, r, slices.DeleteFunc(slices.Clone(f.rows), func(row object) bool {
			return row["date_start"].(string) < since || row["date_start"].(string) > until || !f.shows(r, row["ad_id"].(string))
		}))
	}
}

func (f *metaFake) listAds(w http.ResponseWriter, r *http.Request) {
	if slices.Contains(metaFilter(r, "ad.effective_status"), "DELETED") {
		metaError(w, object{"code": 100, "error_subcode": 1815001})
		return
	}
	var ads []object
	for _, id := range metaFilter(r, "ad.id") {
		if f.shows(r, id) {
			ads = append(ads, f.ads[id])
		}
	}
	f.page(w, r, ads)
}

// page puts an empty page before each but the first. The last has cursors too, and each link holds the token.
func (f *metaFake) page(w http.ResponseWriter, r *http.Request, all []object) {
	number, _ := strconv.Atoi(r.FormValue("after"))
	page, next := pageOf(all, fmt.Sprint(number/2*pageSize))
	paging := object{"cursors": object{"after": fmt.Sprint(number + 1)}}
	if number%2 == 1 {
		page = []object{}
	}
	if next != "" {
		paging["next"] = fmt.Sprint(f.URL, "/the-link?access_token=", f.token(), "&after=", number+1)
	}
	answer(w, http.StatusOK, object{"data": page, "paging": paging})
}

func (f *metaFake) ad(id, status string, creative object) {
	f.locked(func() { f.ads[id] = object{"id": id, "effective_status": status, "creative": creative} })
}

// spent adds an ad's day, or restates it.
func (f *metaFake) spent(ad, date, spend string, members ...object) {
	f.locked(func() {
		f.rows = slices.DeleteFunc(f.rows, func(row object) bool { return row["ad_id"] == ad && row["date_start"] == date })
		f.rows = append(f.rows, graphWith(object{
			"date_start": date, "date_stop": date, "ad_id": ad, "ad_name": "Ad " + ad, "adset_id": "7", "adset_name": "Broad",
			"campaign_id": "8", "campaign_name": "Spring", "account_currency": "USD", "spend": spend, "impressions": "1000", "clicks": "10",
		}, members...))
	})
}

// metaActions takes types and values in turn.
func metaActions(pairs ...string) (actions []object) {
	for pair := range slices.Chunk(pairs, 2) {
		actions = append(actions, object{"action_type": pair[0], "value": pair[1]})
	}
	return actions
}
