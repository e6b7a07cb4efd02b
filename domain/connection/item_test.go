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

// The map takes a record's type and version from outside its item, and cannot find the id or the data of some items.
const ofItems = `"each":"body.all","type":"headers.topic","version":"body.v","deleted":"item.n == body.gone"`

// keptWithout sets a message of three items aside, and erases the records of some of them.
func keptWithout(t *testing.T, erased ...byte) (connection.Kept, bool) {
	t.Helper()
	kept := connection.Kept{Message: connection.Message{
		Body:    data.JSON(`{"v":7,"gone":3,"about":"private","all":[{"id":1,"n":1,"d":{"a":"private"}},{"key":2,"n":2,"e":{}},{"id":3,"n":3}]}`),
		Headers: data.JSON(`{"topic":"sale","x-about":"private"}`),
	}}
	for i, c := range mapOf(t, ofItems+`,"data":"item.d"`).Apply(kept.Message, time.Time{}) {
		kept.Add(*c.Item, event.Key{byte(i + 1)}, c.Problem)
	}
	rest, owed := kept.Without(func(key event.Key) bool { return bytes.Contains(erased, key[:1]) })
	return connection.KeptIn(event.Event{Payload: data.Encode(rest)}), owed
}

func TestTheItemsThatAnErasureLeavesAreMappedWithoutTheirMessage(t *testing.T) {
	rest, owed := keptWithout(t, 1)

	require.True(t, owed)
	require.NotContains(t, string(data.Encode(rest)), "private")
	require.Contains(t, rest.Error, "map.id")
	changes, err := mapOf(t, ofItems+`,"id":"item.n","data":"item.e"`).ApplyToItems(rest, time.Time{})
	require.NoError(t, err)
	require.Len(t, changes, 2)
	require.Equal(t, []string{"sale/2@7 {}", "sale/3@7 "}, []string{describe(changes[0]), describe(changes[1])})
}

func TestNothingIsOwedOnceTheItemsThatFailedAreErased(t *testing.T) {
	_, owed := keptWithout(t, 2)

	require.False(t, owed)
}

func TestAMapCannotReadMoreOfAnErasedMessage(t *testing.T) {
	rest, _ := keptWithout(t, 1)

	changes, err := mapOf(t, ofItems+`,"id":"has(body.about) ? 'a' : 'b'"`).ApplyToItems(rest, time.Time{})
	require.NoError(t, err)
	require.ErrorContains(t, changes[0].Problem, "map.id: the message was erased")
	_, err = mapOf(t, `"each":"body.other","type":"'sale'"`).ApplyToItems(rest, time.Time{})
	require.ErrorContains(t, err, "map.each must be body.all again")
}
