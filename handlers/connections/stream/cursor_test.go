package stream

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/connection"
)

func logOf(id string, partitions ...Span) Log {
	return Log{Name: "orders", ID: id, Topics: []string{"orders"}, Partitions: partitions}
}

func TestAPositionIsReconciledWithItsLog(t *testing.T) {
	for name, c := range map[string]struct {
		id   string
		log  Log
		next []int64
		gap  string
	}{
		"unchanged":            {"a", logOf("a", Span{5, 9}), []int64{5}, ""},
		"a new partition":      {"a", logOf("a", Span{0, 9}, Span{0, 3}), []int64{5, 0}, ""},
		"retention":            {"a", logOf("a", Span{7, 9}), []int64{7}, "messages 5 to 6"},
		"truncated":            {"a", logOf("a", Span{0, 3}), []int64{3}, "lost the latest"},
		"made anew and longer": {"a", logOf("b", Span{0, 9}), []int64{0}, "made anew"},
		"made anew with no id": {"", logOf("", Span{0, 3}), []int64{0}, "made anew"},
		"an upgraded broker":   {"", logOf("a", Span{0, 9}), []int64{5}, ""},
	} {
		p := Position{Log: "orders", ID: c.id, Next: []int64{5}}
		if gaps := p.reconcile(c.log); c.gap == "" {
			require.Empty(t, gaps, name)
		} else {
			require.Len(t, gaps, 1, name)
			require.Contains(t, gaps[0], c.gap, name)
		}
		require.Equal(t, Position{Log: "orders", ID: c.log.ID, Next: c.next}, p, name)
	}
}

func TestAResyncKeepsSilentWhatWasReadOrWasToBeSilent(t *testing.T) {
	var c cursor
	c.reconcile([]Log{logOf("a", Span{0, 4}, Span{0, 4})}, connection.StreamSettings{Topics: []string{"orders"}})
	p := c.of("orders")
	p.Next = []int64{2, 6}

	p.rewind(logOf("a", Span{1, 9}, Span{0, 9}))

	require.Equal(t, [][]int64{{1, 0}, {4, 6}}, [][]int64{p.Next, p.Silent})
}
