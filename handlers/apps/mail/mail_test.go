package mail_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/handlers/apps/mail"
)

func recordOf(t *testing.T, raw string) gjson.Result {
	t.Helper()
	m, err := mail.Parse([]byte(raw))
	require.NoError(t, err)
	item := m.Item("1").Clean()
	require.Empty(t, item.Problem)
	return gjson.ParseBytes(item.Record)
}

func inParts(parts ...string) string {
	return "Content-Type: multipart/mixed; boundary=b\n\n--b\n" + strings.Join(parts, "\n--b\n") + "\n--b--\n"
}

func TestMailIsReadAsItsSenderMeantIt(t *testing.T) {
	for name, c := range map[string]struct{ raw, path, want string }{
		"no charset named":   {"Subject: caf\xe9\n\nd\xe9j\xe0 vu, caf\u00e9", "[subject,text]", `["café","déjà vu, café"]`},
		"Latin-1 with 1252":  {"Content-Type: text/plain; charset=ISO-8859-1\n\n5 \x80", "text", "5 €"},
		"an unknown charset": {"Subject: =?x-odd?Q?hi?=\nContent-Type: text/plain; charset=x-odd\n\nhello", "[subject,text]", `["hi","hello"]`},
		"ISO-2022-JP":        {"Subject: =?ISO-2022-JP?B?GyRCRnxLXBsoQg==?=\n\n", "subject", "日本"},
		"quoted-printable":   {"Content-Transfer-Encoding: quoted-printable\n\ngr=C3=BC=\n=C3=9F", "text", "grüß"},
		"only HTML": {
			"Content-Type: text/html\n\n<style>p{}</style><div>Hi</div><div>see <a href=\"https://example.com\">this</a></div><table><tr><td>a</td><td>b</td></tr></table>",
			"text", "Hi\nsee this <https://example.com>\na b",
		},
		"a group":             {"To: Team: A@example.com, b@example.com;\nCc: undisclosed-recipients:;\n\n", "[to,cc]", `[["a@example.com","b@example.com"],[]]`},
		"a malformed list":    {"To: a@example.com; b@example.com\n\n", "to", `["a@example.com","b@example.com"]`},
		"an address as name":  {"From: boss@example.com <eve@example.net>\n\n", "from", "eve@example.net"},
		"one within quotes":   {"From: \"<boss@example.com>\" [x] <eve@example.net>\n\n", "from", "eve@example.net"},
		"a body that ends":    {"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nhello\n", "[text,truncated]", `["hello",true]`},
		"text around a file":  {inParts("\none", "Content-Type: text/plain; name=a.txt\n\nfile", "\ntwo"), "[text,attachments.#.name]", `["one\ntwo",["a.txt"]]`},
		"a logo":              {inParts("Content-Type: image/png; name=logo.png\nContent-ID: <1>\n\nx"), "attachments", "[]"},
		"a signature":         {inParts("Content-Type: application/pkcs7-signature; name=smime.p7s\n\nx"), "attachments", "[]"},
		"a forwarded mail":    {inParts("\nsee", "Content-Type: message/rfc822\n\nSubject: inner\n\nother"), "[text,attachments.0.type]", `["see","message/rfc822"]`},
		"an unquoted name":    {inParts("Content-Type: application/pdf; name==?iso-8859-1?Q?men=FC.pdf?=\n\nx"), "attachments", `[{"name":"menü.pdf","type":"application/pdf","size":1}]`},
		"RFC 2231 in Latin-2": {inParts("Content-Disposition: attachment; filename*=iso-8859-2''%A3%F3d%BC.txt\n\nx"), "attachments.0.name", "Łódź.txt"},
	} {
		assert.Equal(t, c.want, recordOf(t, c.raw).Get(c.path).String(), name)
	}
}

func TestAnyMailFitsARecordAndSaysThatItWasCut(t *testing.T) {
	var nested strings.Builder
	for depth := range 10_000 {
		fmt.Fprintf(&nested, "Content-Type: multipart/mixed; boundary=%d_\n\n--%[1]d_\n", depth)
	}
	for name, raw := range map[string]string{
		"a long text":          "\n" + strings.Repeat("€", 1<<19),
		"one that JSON swells": inParts("\n"+strings.Repeat("\x01", 200<<10), "Content-Type: text/html\n\n"+strings.Repeat("\x02", 200<<10)),
		"a long subject":       "Subject: " + strings.Repeat("x", 500<<10) + "\n\n",
		"many recipients":      "To: " + strings.Repeat("a@example.com, ", 5000) + "b@example.com\n\n",
		"many files":           inParts(strings.Repeat("Content-Type: image/png\n\n\n--b\n", 10_000)),
		"deep nesting":         nested.String(),
	} {
		assert.True(t, recordOf(t, raw).Get("truncated").Bool(), name)
	}
}

func TestAMailBeginsAConversationOrJoinsOne(t *testing.T) {
	for header, want := range map[string]string{"": "<3@x>", "In-Reply-To: <2@x>\n": "<2@x>", "In-Reply-To: <2@x>\nReferences: <1@x>\n <2@x>\n": "<1@x>"} {
		m, err := mail.Parse([]byte(header + "Message-ID: <3@x>\n\n"))
		require.NoError(t, err)
		assert.Equal(t, []string{"<3@x>", want}, []string{m.MessageID, m.ConversationID})
	}
}
