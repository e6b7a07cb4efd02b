package connection_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
)

// The map takes a record's type and version from outside its item.
const ofItems = `"each":"body.all","type":"headers['x-topic']","version":"body.meta.v","deleted":"item.n == body.meta.gone"`

// The second item has no id, and its data is misplaced.
var threeItems = connection.Message{
	Body:    data.JSON(`{"meta":{"v":7,"gone":3,"by":"private"},"all":[{"id":1,"n":1,"d":{"a":"private"}},{"n":2,"e":{}},{"id":3,"n":3}]}`),
	Headers: data.JSON(`{"x-topic":"sale","x-about":"private"}`),
}

// tried maps the message. The key of each item's record is the item's number.
func tried(t *testing.T, members string) (changes []connection.Tried) {
	t.Helper()
	for i, c := range mapOf(t, members).Apply(threeItems, time.Time{}) {
		changes = append(changes, connection.Tried{Change: c, Record: event.Key{byte(i + 1)}, Failure: c.Problem})
	}
	return changes
}

func without(kept connection.Kept, erased ...byte) (connection.Kept, bool) {
	rest, owed := kept.Without(func(key event.Key) bool { return bytes.Contains(erased, key[:1]) })
	return connection.KeptIn(event.Event{Payload: data.Encode(rest)}), owed
}

func TestTheItemsThatAnErasureLeavesAreMappedWithoutTheirMessage(t *testing.T) {
	rest, owed := without(connection.Keep(threeItems, false, tried(t, ofItems+`,"data":"item.d"`)), 1)

	require.True(t, owed)
	require.NotContains(t, string(data.Encode(rest)), "private")
	require.Contains(t, rest.Error, "map.id")
	changes := mapOf(t, ofItems+`,"id":"item.n + body.meta.v","data":"item.e"`).ApplyToItems(rest, time.Time{})
	require.Len(t, changes, 2)
	require.Equal(t, []string{"sale/9@7 {}", "sale/10@7 "}, []string{describe(changes[0]), describe(changes[1])})
}

func TestNothingIsOwedOnceTheItemsThatFailedAreErased(t *testing.T) {
	_, owed := without(connection.Keep(threeItems, false, tried(t, ofItems)), 2)

	require.False(t, owed)
}

func TestAnErasureLeavesNoPartThatARecordIsMadeFrom(t *testing.T) {
	for _, reads := range []string{"body.all", "body.all[0].d", "body.meta.by", "headers['x-about']", "body", "body['a' + 'll']", "[body].map(b, b.all)", "has(body.all) ? body.all : 0"} {
		members := ofItems + `,"data":"{'copy': ` + reads + `}"`
		rest, _ := without(connection.Keep(threeItems, false, tried(t, members)), 1)

		require.NotContains(t, string(data.Encode(rest)), "private", reads)
		require.ErrorContains(t, mapOf(t, members).ApplyToItems(rest, time.Time{})[0].Problem, "so the map cannot read ", reads)
	}
}

func TestAMapCannotReadMoreOfAnErasedMessage(t *testing.T) {
	rest, _ := without(connection.Keep(threeItems, false, tried(t, ofItems)), 1)

	changes := mapOf(t, ofItems+`,"id":"has(body.meta.by) ? 'a' : 'b'"`).ApplyToItems(rest, time.Time{})
	require.ErrorContains(t, changes[0].Problem, "so the map cannot read body.meta.by")
	changes = mapOf(t, `"each":"body.other","type":"'sale'"`).ApplyToItems(rest, time.Time{})
	require.ErrorContains(t, changes[0].Problem, "map.each must be body.all again")
}

func TestAFailedRetryKeepsWhatTheNewMapReadsAndWhichItemsAreOwed(t *testing.T) {
	const mended = ofItems + `,"id":"item.n","if":"headers['x-about'] != ''","data":"item.n == 1 ? item.n : item.e"`
	kept := connection.Keep(threeItems, false, tried(t, ofItems)).After(tried(t, mended))
	require.Contains(t, kept.Error, "map.data")

	rest, owed := without(kept, 1)

	require.True(t, owed)
	require.Contains(t, rest.Error, "try the others again")
	require.Equal(t, `sale/2@7 {}`, describe(mapOf(t, mended).ApplyToItems(rest, time.Time{})[0]))
}
