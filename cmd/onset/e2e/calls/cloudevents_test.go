package calls_test

import (
	"context"
	"io"
	"net/http"
	"testing"

	"github.com/cloudevents/sdk-go/v2/binding"
	"github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

type mode func(context.Context) context.Context

var modes = map[string]mode{"binary": binding.WithForceBinary, "structured": binding.WithForceStructured}

func newEvent(source, id, contentType, data string) event.Event {
	e := event.New()
	e.SetSource(source)
	e.SetID(id)
	e.SetType("order.placed")
	e.SetExtension("region", "eu")
	if data != "" {
		e.SetDataContentType(contentType)
		e.DataEncoded = []byte(data)
	}
	return e
}

// emit has the SDK write the request, and gives the run's id.
func (h hook) emit(in mode, e event.Event) string {
	request, err := http.NewRequest(http.MethodPost, h.URL+h.path, nil)
	require.NoError(h.T, err)
	require.NoError(h.T, cehttp.WriteRequest(in(context.Background()), binding.ToMessage(&e), request))
	request.Header.Set("Authorization", "Bearer "+h.Key)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	require.NoError(h.T, err)
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	require.Equal(h.T, 202, response.StatusCode, string(reply))
	return gjson.GetBytes(reply, "id").Str
}

func TestBothModesOfACloudEventReadAlike(t *testing.T) {
	e := newEngine(t)
	h := newHook(e, "orders")
	attributes := newHook(e, "attributes", `"input":{"mode":"once","expression":"[headers['ce-type'], headers['ce-region'], body.n]"}`)

	for name, in := range modes {
		inputOf := func(h hook, e event.Event) string { return h.owner.Run(h.emit(in, e)).Get("input").Raw }
		packed := newEvent(name, "packed", "application/json", `{"n":2}`)
		packed.DataBase64 = true

		require.Equal(t, `{"n":9007199254740993}`, inputOf(h, newEvent(name, "json", "application/json", `{"n":9007199254740993}`)), name)
		require.Equal(t, `{"n":2}`, inputOf(h, packed), name)
		require.Equal(t, `"hello"`, inputOf(h, newEvent(name, "text", "text/plain", "hello")), name)
		require.Equal(t, `{}`, inputOf(h, newEvent(name, "bare", "", "")), name)
		require.Equal(t, `["order.placed","eu",1]`, inputOf(attributes, newEvent(name, "json", "application/json", `{"n":1}`)), name)
	}
}

func TestACloudEventIsKnownBySourceAndID(t *testing.T) {
	e := newEngine(t)
	h, other := newHook(e, "orders"), newHook(e, "returns")
	send := func(h hook, in, source, id string) string {
		return h.emit(modes[in], newEvent(source, id, "application/json", `{}`))
	}

	first := send(h, "binary", "/shop", "1")
	require.Equal(t, first, send(h, "binary", "/shop", "1"))
	require.Equal(t, first, send(h, "structured", "/shop", "1"))
	send(h, "binary", "/shop", "2")
	send(h, "binary", "/crm", "1")
	send(other, "binary", "/shop", "1")

	require.Equal(t, 4, countRuns(e))
}

func TestCloudEventsWrittenByHand(t *testing.T) {
	h := newHook(newEngine(t), "orders")
	const structured, envelope = "application/cloudevents+json", `"specversion":"1.0","source":"/shop","type":"t"`

	require.Equal(t, `{}`, h.input(`{`+envelope+`,"id":"1","data":null}`, "Content-Type", structured))
	require.Equal(t, `{"n":1}`, h.input(`{`+envelope+`,"id":"2","data":{"n":1},"data_base64":null}`, "Content-Type", structured))
	require.Equal(t, "id", h.refused(422, "invalid", `{`+envelope+`}`, "Content-Type", structured).Text("field"))
	require.Equal(t, "data_base64", h.refused(422, "invalid", `{`+envelope+`,"id":"3","data_base64":{"n":1}}`, "Content-Type", structured).Text("field"))
	require.Equal(t, "source", h.refused(422, "invalid", `{}`, "Ce-Specversion", "1.0", "Ce-Id", "4").Text("field"))
	h.refused(415, "unsupported_media_type", `[]`, "Content-Type", "application/cloudevents-batch+json")
}
