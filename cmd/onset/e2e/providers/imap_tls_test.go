//go:debug x509usefallbackroots=1

package providers_test

import (
	"crypto/x509"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

var trusted struct {
	sync.Once
	enginetest.Authority
}

// trustedAuthority replaces the system's certificate authorities. The directive above allows that, once in a process.
func trustedAuthority(t *testing.T) enginetest.Authority {
	trusted.Do(func() {
		trusted.Authority = enginetest.NewAuthority(t)
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(trusted.PEM()))
		x509.SetFallbackRoots(roots)
	})
	return trusted.Authority
}

func TestExtra_IMAPReadsMailOverTLSFromAServerThatAnAuthorityVouchesFor(t *testing.T) {
	r, authority := newRig(t), trustedAuthority(t)
	d := newDovecotWith(t, authority.Issue(t, "127.0.0.1", time.Hour))
	for name, account := range map[string]string{"tls": d.accountAt(d.secure, "password", ""), "starttls": d.accountAt(d.plain, "password", `,"security":"starttls"`)} {
		r.OK("PUT /v1/accounts/"+name, account)
		r.listen(name, "imap", "new_message", `"account":"`+name+`"`)
	}

	d.receive(r, "encrypted")
	r.poll()

	require.Equal(t, []string{"encrypted"}, r.inputField("tls", "subject"))
	require.Equal(t, []string{"encrypted"}, r.inputField("starttls", "subject"))
	for _, wrong := range authority.Mistakes(t) {
		d := newDovecotWith(t, wrong.Certificate)
		require.Contains(t, r.Refused(422, "provider_failed", "PUT /v1/accounts/other", d.accountAt(d.secure, "password", "")).Body, wrong.Cause)
	}
}
