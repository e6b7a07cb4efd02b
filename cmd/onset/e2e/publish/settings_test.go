package publish_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAMistakeInTheStepIsRefusedAtSave(t *testing.T) {
	e := newEngine(t)
	setSecret(e, "s", "value")
	const nats, kafka, secret = "nats://127.0.0.1", "kafka://127.0.0.1", `"{{ secret('s') }}"`

	for _, c := range []struct{ step, field, says string }{
		{step("", "a"), "broker", "nats://host:4222"},
		{step("amqp://127.0.0.1", "a"), "broker", "nats://host:4222"},
		{step(nats+":70000", "a"), "broker", "nats://host:4222"},
		{step("nats://me:pw@127.0.0.1", "a"), "broker", "holds credentials"},
		{step(kafka+strings.Repeat(",127.0.0.1", 16), "a"), "broker", "limit of 16"},
		{step(nats, ""), "topic", "required"},
		{step(nats, "runs.*"), "topic", "plain subject"},
		{step(nats, "$JS.{{ input }}"), "topic", "reserved"},
		{step(nats, "{{ secret('s') }}"), "topic", "secret()"},
		{step(kafka, "a/{{ input }}"), "topic", "not a Kafka topic"},
		{step(kafka, strings.Repeat("a", 250)), "topic", "limit of 249"},
		{step(nats, "a", `"auth":{"username":"me","password":"pw"}`), "auth.password", "secret('name')"},
		{step(nats, "a", `"auth":{"password":`+secret+`}`), "auth", "both"},
		{step(nats, "a", `"auth":{"token":`+secret+`,"credentials":`+secret+`}`), "auth", "one of"},
		{step(kafka, "a", `"auth":{"token":`+secret+`}`), "broker", "no token"},
		{step(kafka, "a", `"tls":{"ca":"x"}`), "broker", "kafka+tls://"},
		{step(nats, "a", `"timeout":"1h"`), "timeout", "10m"},
	} {
		refused := e.Send("PUT /v1/workflows/w", `{"steps":[`+c.step+`]}`)
		require.Equal(t, []any{422, "steps[0]." + c.field}, []any{refused.Status, refused.Text("field")}, "%s: %s", c.step, refused.Body)
		require.Contains(t, refused.Text("detail"), c.says)
	}
}
