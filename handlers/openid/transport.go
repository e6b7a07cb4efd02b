package openid

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"

	"github.com/onset-engine/onset/domain/data"
)

// maxReply limits each reply of the provider.
const maxReply = 1 << 20

// newHTTPClient makes a client that follows no redirect, because a redirect could carry the client's secret to another host.
func newHTTPClient(next http.RoundTripper) *http.Client {
	if next == nil {
		next = &http.Transport{ForceAttemptHTTP2: true, IdleConnTimeout: callTimeout}
	}
	return &http.Client{
		Transport: transport{next}, Timeout: callTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// transport checks every address that the provider's metadata names, and limits the size of every reply.
type transport struct{ next http.RoundTripper }

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := checkAddress(r.URL.String()); err != nil {
		if r.Body != nil {
			_ = r.Body.Close()
		}
		return nil, err
	}
	response, err := t.next.RoundTrip(r)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxReply)
	}
	return response, err
}

// checkAddress refuses an address at which others could read or change what the provider sends.
func checkAddress(address string) error {
	target, err := data.ParseWebURL(address)
	if err != nil || target.User != nil {
		return errors.New("an address of the provider must be a whole https:// address, without credentials")
	}
	ip, _ := netip.ParseAddr(target.Hostname())
	if target.Scheme != "https" && !ip.IsLoopback() && target.Hostname() != "localhost" {
		return fmt.Errorf("%s://%s is not encrypted; only a provider on this machine may use http", target.Scheme, target.Host)
	}
	return nil
}
