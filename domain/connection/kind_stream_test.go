package connection_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
)

func TestTheSettingsOfAStreamAreChecked(t *testing.T) {
	const kafka = `{"kind":"kafka","broker":"kafka://host","topics":["orders"],"format":"debezium"}`
	const nats = `"kind":"nats","broker":"nats://host",`
	for patch, refused := range map[string]string{
		``:                                       "",
		`"broker":"{{ secret('broker') }}"`:      "",
		nats + `"topics":["a.*.c","a.>"]`:        "",
		nats + `"topics":[">"]`:                  "plain first word",
		nats + `"topics":["a.>.c"]`:              "the last may be",
		nats + `"topics":["$KV.users.a"]`:        "reserved",
		`"topics":["a.*"]`:                       "not a Kafka topic",
		`"topics":["a","a"]`:                     "listed twice",
		`"topics":null`:                          "is required",
		`"broker":"nats://host"`:                 "kind is kafka",
		`"broker":"kafka://me:pass@host"`:        "holds credentials",
		`"tls":{"ca":"x"}`:                       "not encrypted",
		`"auth":{"username":"me"}`:               "both a username and a password",
		`"auth":{"username":"m","password":"p"}`: "is a credential",
		`"auth":{"header":"x-key"}`:              "not a setting",
		`"format":"avro"`:                        "json, cloudevents or debezium",
		`"format":"json"`:                        "is required",
		`"map":{"each":"body.rows"}`:             "does not apply",
		`"start":"latest","fire_existing":true`:  "no effect",
	} {
		_, err := connection.Compile("shop", data.Stored[connection.Definition](data.Merge(data.JSON(kafka), data.JSON("{"+patch+"}"))))
		if refused == "" {
			require.NoError(t, err, patch)
		} else {
			require.ErrorContains(t, err, refused, patch)
		}
	}
}

// A setting with the name of another would be left empty without a word. Settings that kinds share belong in Definition.
func TestNoSettingHidesAnother(t *testing.T) {
	definition := reflect.TypeFor[connection.Definition]()
	for embedded := range definition.Fields() {
		if !embedded.Anonymous {
			continue
		}
		for setting := range embedded.Type.Fields() {
			found, _ := definition.FieldByName(setting.Name)
			require.Equal(t, []int{embedded.Index[0], setting.Index[0]}, found.Index, "%s.%s", embedded.Name, setting.Name)
		}
	}
}
