package manual_test

import (
	"fmt"
	"net"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"
	"github.com/emersion/go-imap/v2/imapserver/imapmemserver"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/extratest"
	"github.com/onset-engine/onset/eventstore/pgtest"
	"github.com/onset-engine/onset/eventstore/privatepg"
)

// buildOnset returns a folder that holds the program.
func buildOnset(t *testing.T) string {
	dir := t.TempDir()
	output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", dir+"/", "../..").CombinedOutput()
	require.NoError(t, err, string(output))
	return dir
}

// servicesFor starts what a script names beyond the engine and the receiver, and returns its variables.
func servicesFor(t *testing.T, script string) (env []string) {
	if strings.Contains(script, "MAIL_SETTINGS") {
		env = append(env, mailbox(t)...)
	}
	if strings.Contains(script, "ADMIN_DATABASE_URL") {
		env = append(env, databaseServer(t)...)
	}
	return env
}

// mailbox is an IMAP server with one mail of yesterday.
func mailbox(t *testing.T) []string {
	mail, user := imapmemserver.New(), imapmemserver.NewUser("support", "a password")
	mail.AddUser(user)
	require.NoError(t, user.Create("INBOX", nil))
	_, err := user.Append("INBOX", strings.NewReader("From: ann@example.com\r\nSubject: Your invoice\r\n\r\nHello\r\n"), &imap.AppendOptions{Time: time.Now().AddDate(0, 0, -1)})
	require.NoError(t, err)
	server := imapserver.New(&imapserver.Options{InsecureAuth: true, NewSession: func(*imapserver.Conn) (imapserver.Session, *imapserver.GreetingData, error) {
		return mail.NewSession(), nil, nil
	}})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	settings := fmt.Sprintf(`{"host":"127.0.0.1","port":%d,"username":"support","security":"none"}`, listener.Addr().(*net.TCPAddr).Port)
	return []string{"MAIL_PASSWORD=a password", "MAIL_SETTINGS=" + settings}
}

// databaseServer is a PostgreSQL of the page's own, because the page makes a role.
func databaseServer(t *testing.T) []string {
	extratest.Needs(t, "psql", "openssl")
	server, err := privatepg.Start(t.Context(), pgtest.Dir(t), privatepg.Options{Settings: []string{"fsync=off", "shared_buffers=32MB"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	app, err := url.Parse(server.URL())
	require.NoError(t, err)
	app.User, app.Path = url.User("onset_app"), "/onset_production"
	return []string{"ADMIN_DATABASE_URL=" + server.URL(), "DATABASE_URL=" + app.String(), "LISTEN=127.0.0.1:0", "DRILL_DIR=" + pgtest.Dir(t)}
}
