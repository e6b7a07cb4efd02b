package providers_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

const adsAsSaved = "\ufeffid,date,ad_id,ad_name,creative_id,media_ids,status,spend,clicks,impressions,ctr\r\n" +
	"1,2030-03-02,007,Old,c1,m1,ACTIVE,900,1,1,100\r\n" +
	"2,2030-03-03,007,Old,c1,\"m1,m2\",ACTIVE,250.10,10,100,10\r\n" +
	"3,2030-03-09,007,New,c1,\"m1,m2\",PAUSED,250.20,10,900,1.1\r\n" +
	"4,2030-03-09,7,Other,c1,m2,ACTIVE,0.1,,1000,0\r\n" +
	"5,2030-03-10,8,Today,c2,m3,ACTIVE,600,0,0,\r\n"

// withAds starts at 02:00 in New York on the day that its clocks go forward, so that 09:00 there is 13:00 UTC.
func withAds(t *testing.T) *rig {
	r := newRig(t, enginetest.At("2030-03-10T06:00:00Z"))
	r.OK("POST /v1/records/ads/ad_metrics", adsAsSaved, "Content-Type", "text/csv")
	return r
}

func (r *rig) spendOver(limit string, members ...string) enginetest.Reply {
	members = append([]string{`"workflow":"flow","kind":"threshold","connections":["ads"],"timezone":"America/New_York"`,
		`"when":{"conditions":[{"field":"spend","op":"gt","value":` + limit + `}]}`}, members...)
	return r.OK("PUT /v1/triggers/costly", "{"+strings.Join(members, ",")+"}")
}

func (r *rig) crossed() []string { return r.Runs().Texts("items.#.input.id|@reverse") }

func TestAThresholdIsCheckedAtNineInItsZoneOverTheLastSevenDays(t *testing.T) {
	r := withAds(t)
	require.Equal(t, "2030-03-10T13:00:00Z", r.spendOver("500").Text("sources.0.next_poll_at"))

	r.After(6*time.Hour + 59*time.Minute)
	require.Empty(t, r.crossed())
	r.After(time.Minute)

	require.Len(t, r.inputs("costly"), 1)
	require.JSONEq(t, `{"account":"ads","by":"ad","id":"007","from":"2030-03-03","to":"2030-03-09","ads":["007"],"ad_id":"007","ad_name":"New",
		"creative_id":"c1","media_ids":"m1,m2","status":"PAUSED","spend":500.3,"clicks":20,"impressions":1000,"ctr":2,"cpc":25.015,"cpm":500.3}`, r.inputs("costly")[0])
	require.Equal(t, "threshold", r.Runs().Text("items.0.cause.kind"))
	require.Equal(t, []string{"executed"}, r.Outcomes("_events/costly/ads%2Fad%2F007"))
}

func TestACreativeSumsItsAdsAndAnAssetEveryAdThatItIsIn(t *testing.T) {
	r := withAds(t)
	totals := func(members ...string) []string {
		r.spendOver("500", members...)
		return r.OK("POST /v1/triggers/costly/latest", "").Texts("items.#.record.[id,spend,ctr,status]")
	}

	require.Equal(t, []string{`["c1",500.4,1,["ACTIVE","PAUSED"]]`}, totals(`"by":"creative"`))
	require.Equal(t, []string{`["m1",500.3,2,"PAUSED"]`, `["m2",500.4,1,["ACTIVE","PAUSED"]]`}, totals(`"by":"media"`))
	require.Equal(t, []string{`["007",900,100,"ACTIVE"]`}, totals(`"from":"2030-03-01","to":"2030-03-02"`))
	require.True(t, r.OK("POST /v1/triggers/costly/test", "").Get("fired").Bool())
	require.Empty(t, r.crossed())
}

func TestAnEntityFiresOnceForItsConditionsAndWindow(t *testing.T) {
	r := withAds(t)
	const month = `"window":"30d"`
	r.spendOver("500", month)
	r.After(8 * time.Hour)
	r.After(24 * time.Hour)
	require.Equal(t, []string{"007", "8"}, r.crossed())

	r.spendOver("500.0", month, `"title":"Renamed"`)
	r.OK("POST /v1/triggers/costly/disable", "")
	r.OK("POST /v1/triggers/costly/enable", "")
	r.After(24 * time.Hour)
	require.Len(t, r.crossed(), 2)

	r.spendOver("700", month)
	r.After(24 * time.Hour)
	r.spendOver("700", `"window":"60d"`)
	r.After(72 * time.Hour)
	require.Equal(t, []string{"007", "8", "007", "007"}, r.crossed())
}

func TestAnEntityThatAPauseSkippedFiresAfterIt(t *testing.T) {
	r := withAds(t)
	r.spendOver("1000", `"window":"30d"`)
	r.OK("POST /v1/workflows/flow/pause", "")
	r.After(8 * time.Hour)
	r.OK("POST /v1/workflows/flow/resume", "")
	r.After(24 * time.Hour)

	require.Equal(t, []string{"queued", "skipped"}, r.Runs().Texts("items.#.status"))
}

func TestAThresholdNamesWhatItCannotSee(t *testing.T) {
	r := withAds(t)
	r.Put("ads/ad_metrics/6", `{"date":"03/09/2030","ad_id":9,"spend":1000}`)
	require.Empty(t, r.spendOver("500").Texts("warnings"))
	r.After(8 * time.Hour)
	require.Contains(t, r.trigger("costly").Text("last_error.message"), "1 records have no date")

	warned := r.OK("PATCH /v1/triggers/costly", `{"when":{"conditions":[{"field":"cpc","op":"gt","value":1},{"field":"roas","op":"lt","value":1}]}}`)
	require.Equal(t, []string{`when.conditions[1]: no chosen account reports "roas", so the condition sees no value`}, warned.Texts("warnings"))

	for patch, field := range map[string]string{
		`{"when":null}`: "when", `{"by":"campaign"}`: "by", `{"window":"36h"}`: "window", `{"from":"2030-01-02","to":"2030-01-01"}`: "to",
		`{"connections":null}`: "accounts", `{"accounts":["nobody"]}`: "accounts[0]", `{"ratios":{"cvr":"clicks"}}`: "ratios.cvr",
	} {
		require.Equal(t, field, r.Refused(422, "invalid", "PATCH /v1/triggers/costly", patch).Text("field"))
	}
}
