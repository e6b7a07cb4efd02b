package limits_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
)

const onSales = `"kind":"activity","connection":"shop","type":"sale"`

func quoted(text string) string { return string(data.AppendText(nil, text)) }

func definitions(s server) {
	const workflow, trigger = "PUT /v1/workflows/big", "PUT /v1/triggers/big"
	writing := func(value string) string {
		return `{"steps":[{"id":"a","kind":"record","connection":"a","type":"b","record_id":"1","merge":{"a":` + value + `}}]}`
	}
	with := func(members string) string { return `{"workflow":"w",` + members + `}` }

	s.OK(workflow, writing(list(90_000, `["\u0061"]`)))
	s.OK(trigger, with(onSales+`,"enabled":false,"discard_if":"[1]`+strings.Repeat(".map(x, {x: x})", 60)+` == []"`))

	s.refuses(413, "1 MiB", workflow, `{"title":`+text(mib)+`}`)
	s.refuses(413, "1 MiB", trigger, with(onSales+`,"note":`+text(mib)))
	s.refuses(413, "1 MiB", "PUT /v1/record-types/a/b", `{"ignore_fields":[`+text(mib)+`]}`)
	s.refuses(413, "250000 fields", workflow, `{"steps":`+list(20_000_000, "{}")+`}`)
	s.refuses(413, "250000 fields", "POST /v1/apply", `{"triggers":{`+numbered(300_000, `"t%d":{}`, ",")+`}}`)
	s.refuses(422, "100 steps", workflow, `{"steps":[`+numbered(101, `{"id":"s%d","kind":"worker"}`, ",")+`]}`)
	s.refuses(422, "2000 expressions", workflow, writing(quoted(strings.Repeat("{{1}}", 200_000))))
	s.refuses(422, "2000 expressions", workflow, `{"steps":[`+numbered(3, `{"id":"s%d","kind":"http","url":"http://127.0.0.1/`+strings.Repeat("{{1}}", 700)+`"}`, ",")+`]}`)
	s.refuses(422, "16384", trigger, with(onSales+`,"discard_if":"`+strings.Repeat("1+", 9000)+`1 > 0"`))
	s.refuses(422, "250", trigger, with(onSales+`,"discard_if":"`+strings.Repeat("(", 4000)+"true"+strings.Repeat(")", 4000)+`"`))
	s.refuses(422, "limit of 100", trigger, with(onSales+`,"when":{"conditions":`+list(101, `{"field":"a","op":"exists"}`)+`}`))
	s.refuses(422, "limit of 200", trigger, with(`"kind":"api","fields":[`+numbered(201, `{"name":"f%d","type":"text"}`, ",")+`]`))
	s.refuses(422, "4000 bytes", trigger, with(`"kind":"public_form","fields":[{"name":"a","type":"text"}],"responsibility":`+text(4001)))
	s.refuses(422, "512 bytes", trigger, with(`"kind":"schedule","cron":"`+strings.Repeat("1,", 300)+`1 * * * *"`))
	s.refuses(422, "5m", trigger, with(`"kind":"schedule","cron":"* * * * *"`))
	s.refuses(422, "1000", "POST /v1/schedules/preview", `{"cron":"* * * * *","count":1001}`)

	s.OK("PUT /v1/triggers/hourly", with(`"kind":"schedule","cron":"0 * * * *"`))
	s.refuses(422, "100000 slots", "POST /v1/triggers/hourly/backfill", `{"from":"1971-01-01T00:00:00Z"}`)
}

// fails requires that a trigger's test on a record ends in an error.
func (s server) fails(says, mode, expression, record string) {
	s.t.Run(says, func(t *testing.T) {
		report := s.in(t).OK("POST /v1/triggers/scratch/test", `{"trigger":{`+onSales+`,"input":{"mode":"`+mode+`","expression":`+quoted(expression)+`}},
			"sample":{"id":"1","record":`+record+`}}`)
		require.Empty(t, report.Texts("inputs"), expression)
		require.Regexp(t, says, report.Body[:min(len(report.Body), 20*kib)], expression)
	})
}

func expressions(s server) {
	s.OK("PUT /v1/triggers/scratch", `{"workflow":"w",`+onSales+`}`)
	record := `{"text":` + text(500*kib) + `,"list":` + list(100_000, `"a"`) + `}`

	s.fails("5000000 steps", "once", "record.list.all(a, record.list.all(b, true))", record)
	s.fails("128 MiB", "once", "record.text.replace('', record.text)", record)
	s.fails("128 MiB", "once", "record.list.map(a, record.text + a)", record)
	s.fails("longer than 4194304", "once", strings.Repeat("record.text + ", 9)+"''", record)
	s.fails("32 MiB", "fanout", "lists.range(9000).map(a, record)", record)
	s.fails("1 MiB", "once", "[record, record]", record)
	s.fails("10000 runs", "fanout", "record.list", record)
}

func lookups(s server) {
	s.OK("PUT /v1/triggers/scratch", `{"workflow":"w",`+onSales+`}`)
	s.OK("PUT /v1/record-types/big/part", `{"fields":{"of":{"references":"big/whole"}}}`)
	for _, half := range []string{"1", "2"} {
		s.Batch("big/part", numbered(35, `{"id":"`+half+`-%d","of":1,"a":`+text(mib-100)+`}`, "\n"))
	}

	s.fails("25000 lookups|steps or 2s", "once", "lists.range(25001).map(n, lookup('big/part', 'none')).size()", "{}")
	s.fails("64 MiB", "once", "['1-', '2-'].map(half, lists.range(35).map(n, lookup('big/part', half + string(n)).id))", "{}")
	s.fails("64 MiB", "once", "referrers('big/part', 'of', 1)", "{}")
}
