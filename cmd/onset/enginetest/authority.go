package enginetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"github.com/stretchr/testify/require"
)

// Authority is a certificate authority that nothing trusts until a test says so.
type Authority struct{ root tls.Certificate }

// NewAuthority makes an authority with a new key.
func NewAuthority(t require.TestingT) Authority {
	return Authority{sign(t, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "Test authority"}, NotAfter: time.Now().AddDate(0, 0, 1),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})}
}

// PEM returns the authority's certificate, as a file of trusted authorities holds it.
func (a Authority) PEM() string { return CertificatePEM(a.root) }

// Issue makes a certificate for a server at an IP address. With a negative life, the certificate has expired.
func (a Authority) Issue(t require.TestingT, ip string, life time.Duration) tls.Certificate {
	return sign(t, &a.root, &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(ip)}, NotAfter: time.Now().Add(life)})
}

// Mistake is a certificate that a client must refuse, with the words that name the cause.
type Mistake struct {
	tls.Certificate
	Cause string
}

// Mistakes returns the certificates that a client of 127.0.0.1 must refuse although it trusts the authority.
func (a Authority) Mistakes(t require.TestingT) []Mistake {
	return []Mistake{
		{a.Issue(t, "127.0.0.1", -time.Hour), "certificate has expired"},
		{a.Issue(t, "127.0.0.2", time.Hour), "not 127.0.0.1"},
		{NewAuthority(t).Issue(t, "127.0.0.1", time.Hour), "unknown authority"},
	}
}

// CertificatePEM encodes a certificate without its key.
func CertificatePEM(c tls.Certificate) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Certificate[0]}))
}

// sign makes a key and a certificate. If parent is nil, the certificate signs itself.
func sign(t require.TestingT, parent *tls.Certificate, template *x509.Certificate) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	if template.NotBefore = time.Now().AddDate(0, 0, -1); parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.PrivateKey)
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(signed)
	require.NoError(t, err)
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key, Leaf: leaf}
}
