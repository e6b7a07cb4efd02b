package connection_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	aWebhook = `"kind":"webhook","map":{"type":"'sale'"}`
	aList    = `"kind":"json_api","map":{"type":"'sale'"},"url":"https://api.example/sales"`
)

func TestCompileNamesTheMistake(t *testing.T) {
	for members, want := range map[string]string{
		`"kind":"ftp"`:                                                                                "kind",
		`"kind":"webhook"`:                                                                            "map",
		`"kind":"webhook","map":{"type":"sale"}`:                                                      `"'sale'"`,
		`"kind":"webhook","map":{"type":"'a'","id":"body."}`:                                          "map.id",
		`"kind":"webhook","map":{"type":"'a'","data":"lookup('a/b','c')"}`:                            "look",
		aWebhook + `,"url":"https://api.example"`:                                                     "url",
		aWebhook + `,"interval":"1m"`:                                                                 "not a setting",
		aWebhook + `,"signature":{"scheme":"hmac","secret":"s"}`:                                      "signature.header",
		aWebhook + `,"handshake":{"if":"true"}`:                                                       "handshake.reply",
		aList + `,"signature":{"scheme":"github","secret":"s"}`:                                       "not a setting",
		aList + `,"interval":"10ms"`:                                                                  "interval",
		aList + `,"cursor_param":"after"`:                                                             "needs next_path",
		aList + `,"auth":{"token":"plain"}`:                                                           "is a credential",
		aList + `,"auth":{"username":"plain"}`:                                                        "is a credential",
		aList + `,"auth":{"header":"X-Key"}`:                                                          "auth.token",
		aList + `,"headers":{"Authorization":"Bearer plain"}`:                                         "auth.token",
		`"kind":"json_api","map":{"type":"'a'"}`:                                                      "url",
		`"kind":"json_api","map":{"type":"'a'"},"url":"file:///sales"`:                                "http://",
		`"kind":"json_api","map":{"type":"'a'"},"url":"https://a:b@api.example"`:                      "credential",
		`"kind":"json_api","map":{"type":"'a'","each":"body.a + body.b"},"url":"https://api.example"`: "map.each",
	} {
		_, err := compile("{" + members + "}")

		require.ErrorContains(t, err, want, members)
	}
}

func TestSecretsAreFilledInOnlyInACopy(t *testing.T) {
	c, err := compile(`{` + aList + `,"auth":{"username":"shop","password":"{{ secret('key') }}"}}`)
	require.NoError(t, err)

	resolved, revealed, err := c.Resolve(func(string) string { return "hush\n" })

	require.NoError(t, err)
	require.Equal(t, []string{"key"}, c.Secrets)
	require.Equal(t, []string{"hush", "{{ secret('key') }}"}, []string{resolved.Auth.Password, c.Auth.Password})
	require.Contains(t, revealed, "hush")
}
