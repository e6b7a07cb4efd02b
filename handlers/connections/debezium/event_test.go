package debezium_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/handlers/connections/debezium"
)

// column returns an event with its schema, whose row has the one column c.
func column(schema, value string) data.JSON {
	return fmt.Appendf(nil, `{"schema":{"type":"struct","fields":[{"field":"after","type":"struct","fields":[{"field":"c",%s}]}]},`+
		`"payload":{"op":"c","source":{},"after":{"c":%s}}}`, schema, value)
}

func decimal(scale string) string {
	return `"name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"` + scale + `"}`
}

func timeType(name string) string { return `"name":"io.debezium.time.` + name + `"` }

func TestValuesAreDecodedByTheirSchema(t *testing.T) {
	const missing, text = `"` + debezium.Unavailable + `"`, `"type":"string"`
	for _, c := range []struct{ schema, value, want string }{
		{decimal("2"), `"MDk="`, `123.45`},
		{decimal("2"), `"z8c="`, `-123.45`},
		{decimal("4"), `"/w=="`, `-0.0001`},
		{decimal("0"), `"AQAAAAAAAAAB"`, `18446744073709551617`},
		{decimal("-2"), `"BQ=="`, `500`},
		{decimal("-2"), `"AA=="`, `0`},
		{decimal("2"), `12.5`, `12.5`},
		{decimal("2"), `null`, `null`},
		{`"name":"io.debezium.data.VariableScaleDecimal"`, `{"scale":3,"value":"MDk="}`, `12.345`},
		{timeType("Date"), `19723`, `"2024-01-01"`},
		{timeType("Date"), `-1`, `"1969-12-31"`},
		{timeType("Time"), `3723004`, `"01:02:03.004"`},
		{timeType("MicroTime"), `-360000000000`, `"-100:00:00"`},
		{timeType("Timestamp"), `-1`, `"1969-12-31T23:59:59.999"`},
		{timeType("MicroTimestamp"), `1529507596945104`, `"2018-06-20T15:13:16.945104"`},
		{timeType("MicroTimestamp"), `9223372036825200000`, `"infinity"`},
		{timeType("NanoTimestamp"), `1000000001`, `"1970-01-01T00:00:01.000000001"`},
		{timeType("ZonedTimestamp"), `"2024-01-01T00:00:00Z"`, `"2024-01-01T00:00:00Z"`},
		{`"name":"io.debezium.data.Json"`, `"{\"a\": [1]}"`, `{"a":[1]}`},
		{`"type":"array","items":{` + timeType("Date") + `}`, `[0,null]`, `["1970-01-01",null]`},
		{`"type":"int64"`, `9007199254740993`, `9007199254740993`},
		{`"name":"io.debezium.data.Json"`, missing, missing},
		{`"type":"bytes"`, `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`, missing},
		{`"type":"array"`, `[` + missing + `]`, missing},
		{`"type":"array"`, `[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101]`, missing},
		{`"type":"array"`, `["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`, missing},
		{text, strconv.Quote(`{` + missing + `:` + missing + `}`), missing},
	} {
		e, err := debezium.Parse(column(c.schema, c.value))
		require.NoError(t, err, c.value)
		require.Equal(t, `{"c":`+c.want+`}`, string(e.Row))
	}
}

func TestWhatIsNoChangeEventIsRefusedWithItsCause(t *testing.T) {
	for value, cause := range map[string]string{
		`{"id":1}`:                            "use the format json",
		`[]`:                                  "not a change event",
		`{"op":"x","source":{}}`:              "none of c, u",
		`{"op":"c","source":{},"after":null}`: "after is null",
		`{"op":"u","source":{"connector":"mongodb"}}`:             "change_streams_update_full",
		`{"op":"u","source":{"connector":"mongodb"},"after":"{"}`: "the document",
		string(column(decimal("2"), `"?"`)):                       "c: is not a decimal",
		string(column(decimal("2000000000"), `"AQ=="`)):           "c: is not a decimal",
		string(column(timeType("Date"), `"today"`)):               "calls for a number",
	} {
		_, err := debezium.Parse(data.JSON(value))
		require.ErrorContains(t, err, cause, value)
	}
}

func TestADocumentBecomesPlainJSON(t *testing.T) {
	document := `{"_id": {"$oid": "67f4"}, "n": {"$numberLong": "9007199254740993"}, "x": [{"$numberDouble": "NaN"}, {"$numberDecimal": "1.50"}],` +
		` "at": {"$date": 1500}, "old": {"$date": {"$numberLong": "-1000"}}}`
	e, err := debezium.Parse(data.JSON(`{"op":"c","source":{"connector":"mongodb","collection":"books"},"after":` + strconv.Quote(document) + `}`))

	require.NoError(t, err)
	require.Equal(t, `{"_id":"67f4","n":9007199254740993,"x":["NaN",1.50],"at":"1970-01-01T00:00:01.5Z","old":"1969-12-31T23:59:59Z"}`, string(e.Row))
	require.Equal(t, []string{"books", "67f4"}, []string{e.Table, e.KeyInRow()})
}

func TestAKeyGivesTheID(t *testing.T) {
	for _, c := range []struct {
		key      string
		document bool
		want     string
	}{
		{`{"id":7}`, false, "7"},
		{`{"order":7,"line":"a"}`, false, `[7,"a"]`},
		{`{"schema":{"type":"struct","fields":[{"field":"day",` + timeType("Date") + `}]},"payload":{"day":0}}`, false, "1970-01-01"},
		{`{"schema":"public","payload":1}`, false, `["public",1]`},
		{`"text"`, false, ""},
		{`{"id":"1004"}`, true, "1004"},
		{`{"id":"\"abc\""}`, true, "abc"},
		{`{"id":"{\"$oid\": \"67f4\"}"}`, true, "67f4"},
		{`{"id":"{\"a\": 1}"}`, true, `{"a":1}`},
	} {
		key, err := debezium.ParseKey(gjson.Parse(c.key), c.document)
		require.NoError(t, err)
		require.Equal(t, c.want, key.ID, c.key)
	}
}

func TestVersionsFollowEachDatabasesLog(t *testing.T) {
	version := func(op, connector, position string) string {
		e, err := debezium.Parse(fmt.Appendf(nil, `{"op":%q,"after":{},"source":{"connector":%q,%s}}`, op, connector, position))
		require.NoError(t, err)
		return string(e.Version)
	}
	for connector, rising := range map[string][]string{
		"postgresql": {`"lsn":9`, `"lsn":10`, `"lsn":9007199254740992`, `"lsn":9007199254740993`},
		"mysql":      {`"file":"b.999999","pos":900,"row":9`, `"file":"b.999999","pos":900,"row":10`, `"file":"b.999999","pos":1000`, `"file":"b.1000000","pos":4`},
		"mongodb":    {`"ts_ms":9000,"ord":9`, `"ts_ms":9000,"ord":10`, `"ts_ms":10000,"ord":1`},
		"sqlserver": {
			`"commit_lsn":"00000027:00000758:0005","change_lsn":null`,
			`"commit_lsn":"00000027:00000758:0005","change_lsn":"00000027:00000758:0003","event_serial_no":1`,
			`"commit_lsn":"00000027:00000758:0005","change_lsn":"00000027:00000758:0003","event_serial_no":2`,
			`"commit_lsn":"00000027:00000ac0:0001","change_lsn":"00000027:00000001:0001","event_serial_no":1`,
		},
	} {
		for i := 1; i < len(rising); i++ {
			order, comparable := data.TextOrdinal(version("u", connector, rising[i-1])).Compare(data.TextOrdinal(version("u", connector, rising[i])))
			require.True(t, comparable && order < 0, "%s: %s", connector, rising[i])
		}
	}
	require.Empty(t, version("r", "postgresql", `"lsn":9`))
	require.Empty(t, version("r", "mysql", `"file":"b.1","snapshot":"incremental"`))
	require.Empty(t, version("u", "oracle", `"scn":"9"`))
}
