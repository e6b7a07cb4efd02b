package database_test

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/http/client"
)

func (a app) client() *client.Client {
	c, err := client.New(a.URL, a.Key)
	require.NoError(a.t, err)
	return c
}

func TestTheGoClientWritesTransactionsAndVersions(t *testing.T) {
	a := withoutSource(t)
	a.onSales("'any'")
	c, ctx, sale, old := a.client(), t.Context(), client.Ref("shop", "sale", "1"), client.Ref("shop", "sale", "old")
	_, err := c.Put(ctx, old, client.JSON(`{}`), client.WithoutTriggers())
	require.NoError(t, err)

	counts, err := client.WriteChanges(ctx, c, []client.RecordChange{{Reference: sale, Version: client.JSON("5"), Data: client.JSON(`{}`)}, {Reference: old, Delete: true}})
	require.NoError(t, err)
	require.Equal(t, client.ChangeCounts{Counts: client.Counts{Created: 1}, Deleted: 1}, counts)
	deleted, err := c.Delete(ctx, sale, client.WithVersion("4"))
	require.NoError(t, err)
	require.Equal(t, "stale", deleted.Change)
	_, err = client.WriteChanges(ctx, c, []client.RecordChange{{Reference: sale, Data: client.JSON(`{`)}})
	require.Error(t, err)

	items := a.Claim("follow")
	var step client.Step
	require.NoError(t, json.Unmarshal([]byte(items[0].Raw), &step))
	require.Equal(t, 1, step.RecordVersion)
	require.Equal(t, &sale, step.Activity.Ref)
	entries, err := client.Collect(c.Timeline(ctx, sale), 0)
	require.NoError(t, err)
	require.NotEmpty(t, entries[len(entries)-1].Transaction)
}

func TestTheGoClientSettlesTheMessagesThatAreSetAside(t *testing.T) {
	a := newApp(t, sales+`INSERT INTO sale VALUES (1, 'a'), (2, 'b'), (3, 'c')`)
	a.OK("PUT /v1/record-types/shop/sale", `{"fields":{"status":{"type":"number"}}}`)
	connections, ctx := client.ConnectionsOf(a.client()), t.Context()
	checked, err := connections.Check(ctx, "shop", client.JSON(definition("missing")))
	require.NoError(t, err)
	require.Contains(t, checked.Problems[0].Message, "missing")
	_, err = connections.Put(ctx, "shop", client.JSON(definition("sale")))
	require.NoError(t, err)
	a.becomes("streaming")
	messages, err := client.Collect(connections.SetAside(ctx, "shop"), 0)
	require.NoError(t, err)
	require.Len(t, messages, 3)
	settled := func(s client.Settlement, err error) [2]int {
		require.NoError(t, err)
		return [2]int{s.Settled, s.Failed}
	}

	require.Equal(t, [2]int{0, 0}, settled(connections.Discard(ctx, "shop")), "no ids is not all")
	require.Equal(t, [2]int{1, 0}, settled(connections.Discard(ctx, "shop", messages[0].ID)))
	require.Equal(t, [2]int{0, 2}, settled(connections.RetryAll(ctx, "shop")))
	a.OK("PUT /v1/record-types/shop/sale", `{}`)
	require.Equal(t, [2]int{1, 0}, settled(connections.Retry(ctx, "shop", messages[1].ID)))
	require.Equal(t, [2]int{1, 0}, settled(connections.DiscardAll(ctx, "shop")))
	require.NoError(t, connections.Delete(ctx, "shop"))
	_, err = connections.Get(ctx, "shop")
	require.True(t, client.HasCode(err, "unknown_connection"), err)
}
