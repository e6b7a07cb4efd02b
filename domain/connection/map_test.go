package connection_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
)

func compile(definition string) (*connection.Compiled, error) {
	return connection.Compile("shop", data.Stored[connection.Definition](data.JSON(definition)))
}

func mapOf(t *testing.T, members string) *connection.Map {
	t.Helper()
	c, err := compile(`{"kind":"webhook","map":{` + members + `}}`)
	require.NoError(t, err)
	return c.Map
}

func describe(c connection.Change) string {
	if c.PassedOver {
		return "not " + c.Type + "/" + c.ID
	} else if c.Problem != nil {
		return c.Problem.Error()
	}
	return fmt.Sprintf("%s/%s@%s %s", c.Type, c.ID, c.Version, []byte(c.Data))
}

func TestAMapGivesChanges(t *testing.T) {
	const sale = `"type":"'sale'"`
	for _, c := range []struct{ members, body, want string }{
		{sale, `{"id":9007199254740993,"n":1.10}`, `sale/9007199254740993@ {"id":9007199254740993,"n":1.10}`},
		{`"type":"headers.topic","id":"query.id","data":"body.d","version":"body.v"`, `{"d":{"a":1},"v":7}`, `order/q@7 {"a":1}`},
		{sale + `,"each":"body.all","if":"item.id != body.skip"`, `{"skip":2,"all":[{"id":1},{"id":2},{"id":3}]}`, `sale/1@ {"id":1}; not sale/2; sale/3@ {"id":3}`},
		{sale + `,"each":"body.all"`, `{"all":[]}`, ``},
		{sale + `,"deleted":"body.gone","data":"body.absent","version":"body.v"`, `{"id":1,"gone":true,"v":"b"}`, `sale/1@b `},
	} {
		var got []string
		message := connection.Message{Body: data.JSON(c.body), Headers: data.JSON(`{"topic":"order"}`), Query: data.JSON(`{"id":"q"}`)}
		for _, change := range mapOf(t, c.members).Apply(message, time.Time{}) {
			require.NoError(t, change.Problem, c.members)
			got = append(got, describe(change))
		}
		require.Equal(t, c.want, strings.Join(got, "; "))
	}
}

func TestAProblemNamesItsMemberAndStillNamesTheRecord(t *testing.T) {
	for members, want := range map[string]struct{ problem, id string }{
		`"type":"body.n"`:                       {"map.type", "1"},
		`"type":"'a b'"`:                        {"map.type", "1"},
		`"type":"'sale'","id":"body.absent"`:    {"map.id", ""},
		`"type":"'sale'","each":"body.n"`:       {"map.each", ""},
		`"type":"'sale'","data":"body.n"`:       {"map.data", "1"},
		`"type":"'sale'","version":"body.none"`: {"map.version", "1"},
		`"type":"'sale'","version":"body"`:      {"map.version", "1"},
		`"type":"'sale'","if":"body.n / 0 > 1"`: {"map.if", "1"},
	} {
		changes := mapOf(t, members).Apply(connection.Message{Body: data.JSON(`{"id":1,"n":2,"none":null}`)}, time.Time{})

		require.Len(t, changes, 1, members)
		require.ErrorContains(t, changes[0].Problem, want.problem, members)
		require.Equal(t, want.id, changes[0].ID, members)
	}
}

func TestAMapsPaths(t *testing.T) {
	for members, want := range map[string][2]string{
		`"type":"'sale'"`: {"", "id"},
		`"type":"'sale'","each":"body.a['b-c'].d","id":"item['@id']"`: {"a.b-c.d", "@id"},
		`"type":"'sale'","id":"item.a + item.b"`:                      {"", ""},
		`"type":"item.kind"`:                                          {"", ""},
	} {
		m := mapOf(t, members)
		list, isPath := m.ListPath()

		require.True(t, isPath, members)
		require.Equal(t, want, [2]string{list, m.IDPath()}, members)
	}
}

func TestCredentialsAreLeftOutByName(t *testing.T) {
	headers := data.JSON(`{"stripe-signature":"a","x-gitlab-token":"a","x-api-key":"a","x-mac":"a","x-author":"b","idempotency-key":"b"}`)

	require.JSONEq(t, `{"x-author":"b","idempotency-key":"b"}`, string(connection.WithoutCredentials(headers, "X-Mac")))
}
