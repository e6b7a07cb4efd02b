package providers_test

import (
	"bufio"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2/imapclient"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/cmd/onset/extratest"
)

// dovecot is a real IMAP server with the one user "ann", and a proxy in front that can make it fail.
type dovecot struct {
	t                    *testing.T
	dir                  string
	uid, gid             int
	plain, secure, front int // ports
	fingerprint          string

	sync.Mutex
	password     string
	mails, count int
	// interfere sees each command without its tag. It gives the answer in Dovecot's stead, dovecotHangsUp, or nothing.
	interfere func(command string) string
	hidden    string // the proxy drops the lines of Dovecot's that hold this
}

const dovecotHangsUp = "hang up"

// dovecotConfig runs all of it as one user, and within one folder.
const dovecotConfig = `
base_dir = $dir/run
state_dir = $dir/state
log_path = $dir/log
mail_location = maildir:$dir/mail
protocols = imap
listen = 127.0.0.1
ssl_cert = <$dir/cert.pem
ssl_key = <$dir/key.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_fsync = never
default_internal_user = $user
default_internal_group = $group
default_login_user = $user
first_valid_uid = 1
passdb {
  driver = passwd-file
  args = $dir/passwd
  default_fields = nodelay=y
}
userdb {
  driver = static
  args = uid=$user gid=$group home=$dir
}
service anvil {
  chroot =
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
service imap-login {
  chroot =
  service_count = 0
  inet_listener imap {
    port = $plain
  }
  inet_listener imaps {
    port = $secure
  }
}
`

// newDovecot starts Dovecot 2.3, which Debian has as dovecot-imapd.
// It has a certificate from an authority that nothing trusts.
func newDovecot(t *testing.T) *dovecot {
	return newDovecotWith(t, enginetest.NewAuthority(t).Issue(t, "127.0.0.1", time.Hour))
}

func newDovecotWith(t *testing.T, certificate tls.Certificate) *dovecot {
	dir, err := os.MkdirTemp("", "dovecot") // a short path that another user can reach, which t.TempDir is not
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	d := &dovecot{t: t, dir: dir, interfere: func(string) string { return "" }}
	front, plain, secure := d.listen(&d.front), d.listen(&d.plain), d.listen(&d.secure)
	t.Cleanup(func() { _ = front.Close() })
	d.configure()
	d.certify(certificate)
	_, _ = plain.Close(), secure.Close()
	d.start()
	go func() {
		for client, err := front.Accept(); err == nil; client, err = front.Accept() {
			go d.proxy(client)
		}
	}()
	return d
}

func (d *dovecot) listen(port *int) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(d.t, err)
	*port = listener.Addr().(*net.TCPAddr).Port
	return listener
}

// configure has Dovecot run as whoever runs the test or, as it will not read mail as root, as nobody.
func (d *dovecot) configure() {
	who, err := user.Current()
	if os.Getuid() == 0 {
		who, err = user.Lookup("nobody")
	}
	require.NoError(d.t, err)
	group, err := user.LookupGroupId(who.Gid)
	require.NoError(d.t, err)
	d.uid, _ = strconv.Atoi(who.Uid)
	d.gid, _ = strconv.Atoi(who.Gid)
	require.NoError(d.t, os.Chown(d.dir, d.uid, d.gid))
	values := map[string]string{"dir": d.dir, "user": who.Username, "group": group.Name, "plain": strconv.Itoa(d.plain), "secure": strconv.Itoa(d.secure)}
	d.write("dovecot.conf", os.Expand(dovecotConfig, func(name string) string { return values[name] }))
	d.write("passwd", "")
	d.makeFolder("")
}

func (d *dovecot) certify(certificate tls.Certificate) {
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	require.NoError(d.t, err)
	d.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	d.write("cert.pem", enginetest.CertificatePEM(certificate))
	d.fingerprint = fmt.Sprintf("%X", sha256.Sum256(certificate.Leaf.Raw))
}

func (d *dovecot) write(name, content string) (path string) {
	path = filepath.Join(d.dir, name)
	require.NoError(d.t, os.WriteFile(path, []byte(content), 0o600))
	require.NoError(d.t, os.Chown(path, d.uid, d.gid))
	return path
}

// makeFolder takes its name in the Maildir, such as .Invoices. That of INBOX is empty.
func (d *dovecot) makeFolder(name string) {
	for _, part := range []string{"", "new", "cur", "tmp"} {
		path := filepath.Join(d.dir, "mail", name, part)
		require.NoError(d.t, os.Mkdir(path, 0o700))
		require.NoError(d.t, os.Chown(path, d.uid, d.gid))
	}
}

func (d *dovecot) start() {
	server := exec.Command(extratest.Program(d.t, "dovecot"), "-F", "-c", filepath.Join(d.dir, "dovecot.conf"))
	server.Dir, server.SysProcAttr = d.dir, &syscall.SysProcAttr{Setpgid: true}
	if os.Getuid() == 0 {
		server.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(d.uid), Gid: uint32(d.gid)}
	}
	output, err := os.OpenFile(d.write("log", ""), os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(d.t, err)
	defer output.Close()
	server.Stderr = output
	require.NoError(d.t, server.Start())
	d.t.Cleanup(func() {
		_ = syscall.Kill(-server.Process.Pid, syscall.SIGKILL)
		_ = server.Wait()
		if log, _ := os.ReadFile(filepath.Join(d.dir, "log")); d.t.Failed() {
			d.t.Logf("Dovecot's log ends:\n%s", log[max(0, len(log)-2000):])
		}
	})
	d.setPassword(`a "secret"`)
}

// setPassword needs one of another length, as Dovecot tells a changed file by its second and its size.
func (d *dovecot) setPassword(password string) {
	d.password = password
	d.write("passwd", "ann:{PLAIN}"+password+"\n")
	require.Eventually(d.t, func() bool {
		client, err := imapclient.DialInsecure(fmt.Sprint("127.0.0.1:", d.plain), nil)
		if err != nil {
			return false
		}
		defer client.Close()
		return client.Login("ann", d.password).Wait() == nil
	}, enginetest.Patience, 50*time.Millisecond, "Dovecot takes the password")
}

// asAnn does what her mail program would.
func (d *dovecot) asAnn(do func(*imapclient.Client)) {
	client, err := imapclient.DialInsecure(fmt.Sprint("127.0.0.1:", d.plain), nil)
	require.NoError(d.t, err)
	defer client.Close()
	require.NoError(d.t, client.Login("ann", d.password).Wait())
	do(client)
}

// deliver goes by the Maildir, as APPEND takes no date far in the future.
func (d *dovecot) deliver(folder, raw string, at time.Time) {
	d.mails++
	path := d.write("arriving", raw)
	require.NoError(d.t, os.Chtimes(path, at, at))
	require.NoError(d.t, os.Rename(path, filepath.Join(d.dir, "mail", folder, "new", fmt.Sprint(1_000_000+d.mails, ".test"))))
}

func (d *dovecot) proxy(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", d.plain))
	if err != nil {
		return
	}
	defer server.Close()
	d.Lock()
	d.count++
	hidden := d.hidden
	d.Unlock()
	go func() {
		defer client.Close()
		dovecotLines(server, func(line string) {
			if hidden == "" || !strings.Contains(line, hidden) {
				_, _ = io.WriteString(client, line)
			}
		})
	}()
	dovecotLines(client, func(line string) { d.pass(line, client, server) })
}

func (d *dovecot) pass(line string, client, server net.Conn) {
	d.Lock()
	defer d.Unlock()
	tag, command, _ := strings.Cut(line, " ")
	switch said := d.interfere(command); said {
	case "":
		_, _ = io.WriteString(server, line)
	case dovecotHangsUp:
		_ = client.Close()
	default:
		_, _ = io.WriteString(client, tag+" "+said+"\r\n")
	}
}

func dovecotLines(from io.Reader, take func(string)) {
	lines := bufio.NewReader(from)
	for line, err := lines.ReadString('\n'); err == nil; line, err = lines.ReadString('\n') {
		take(line)
	}
}

// refuse has the proxy answer the commands that begin with a prefix, so many times.
func (d *dovecot) refuse(prefix, answer string, times int) {
	d.Lock()
	defer d.Unlock()
	d.interfere = func(command string) string {
		if times > 0 && strings.HasPrefix(command, prefix) {
			times--
			return answer
		}
		return ""
	}
}
