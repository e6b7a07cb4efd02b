package limits_test

import (
	"strings"

	"github.com/stretchr/testify/require"
)

func nested(depth int) string {
	return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
}

func values(s server) {
	const record, run = "PUT /v1/records/big/value/", "POST /v1/workflows/w/run"
	manyNames := "{" + numbered(2_000_000, `"%x":1`, ",") + "}"

	s.OK(record+strings.Repeat("a", 4096), nested(64))
	s.OK(record+"half", `{"a":`+text(mib/2)+`}`)

	s.refuses(422, "4096 bytes", record+strings.Repeat("a", 4097), "{}")
	s.refuses(422, "128", "PUT /v1/records/big/"+strings.Repeat("a", 129)+"/1", "{}")
	s.refuses(413, "1 MiB", record+"1", `{"a":`+text(mib-7)+`}`)
	s.refuses(413, "1 MiB", record+"1", manyNames)
	s.refuses(413, "1 MiB", "PATCH /v1/records/big/value/half", `{"b":`+text(mib/2)+`}`)
	s.refuses(413, "1 MiB", run, `{"input":`+text(mib)+`}`)
	s.refuses(413, "1 MiB", run, `{"input":`+manyNames+`}`)
	s.refuses(422, "64 levels", record+"1", nested(65))
	s.refuses(422, "64 levels", record+"1", strings.Repeat("[", 8*mib))
	s.refuses(422, "64 levels", run, `{"input":`+strings.Repeat("[", 60*mib))
	s.refuses(422, "64 levels", "PUT /v1/workflows/deep", `{"steps":[{"id":"a","kind":"http","body":`+nested(65)+`}]}`)
	s.refuses(422, "64 KiB", "PUT /v1/secrets/s", `{"value":`+text(64*kib+1)+`}`)
	s.refuses(422, "1,024 bytes", "POST /v1/members", `{"name":"a","role":"viewer","password":`+text(1025)+`}`)
	s.refuses(422, "ahead", record+"1?at=2999-01-01T00:00:00Z", "{}")
}

func batches(s server) {
	const batch = "POST /v1/records/big/batch"
	lines, table := []string{"Content-Type", "application/x-ndjson"}, []string{"Content-Type", "text/csv"}
	s.Put("big/batch/1", `{"a":`+text(mib-100)+`}`)

	s.refuses(413, "1000000 records", batch, strings.Repeat(`{"id":2}`+"\n", 7_000_000), lines...)
	s.refuses(413, "1 MiB", batch, `{"id":2,"a":`+text(60*mib)+`}`, lines...)
	s.refuses(413, "1 MiB", batch, `[{"id":2,"a":`+text(60*mib)+`}]`)
	s.refuses(413, "1 MiB", batch, "id\n2"+strings.Repeat(",", 60*mib), table...)
	s.refuses(413, "never closed", batch, "id\n\""+strings.Repeat("a\n", 30*mib), table...)
	s.refuses(413, "256 MiB", batch, "id,"+strings.Repeat("a", mib/2)+"\n"+strings.Repeat("2,\n", 1_000_000), table...)
	s.refuses(413, "256 MiB", batch+"?mode=merge", strings.Repeat(`{"id":1}`+"\n", 100_000), lines...)

	require.Equal(s.t, []string{"1"}, s.Get("/v1/records/big/batch").Texts("items.#.id"), "nothing of a refused batch is stored")
}

func work(s server) {
	id := s.OK("POST /v1/workflows/w/run", "{}").Text("id")
	result := `{"run":"` + id + `","lease":"` + id + `","status":"succeeded"`

	s.refuses(422, "2000", "POST /v1/runs/claim", `{"queue":"w","max":2001}`)
	s.refuses(422, "5m", "POST /v1/runs/claim", `{"queue":"w","wait":"6m"}`)
	s.refuses(422, "24h", "POST /v1/runs/claim", `{"queue":"w","lease":"2d"}`)
	s.refuses(422, "1000", "GET /v1/runs?limit=1001", "")
	s.refuses(413, "10000", "POST /v1/runs/complete", `{"results":`+list(10_001, result+"}")+`}`)
	s.refuses(413, "1 MiB", "POST /v1/runs/complete", `{"results":[`+result+`,"output":`+text(mib)+`}]}`)
	s.refuses(413, "250000 fields", "POST /v1/runs/complete", `{"results":`+list(20_000_000, "{}")+`}`)
}
