package provider

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// ErrHostNotAllowed refuses a personal account at a host that the workspace does not list.
var ErrHostNotAllowed = refusal.New(refusal.Invalid, "host_not_allowed")

const maxHosts = 200

// Hosts lists the hosts that personal accounts may reach. Each is a name, a name after "*." for all its subdomains, or
// an IP address. A nil list allows every host, and an empty list allows none.
type Hosts []string

// Check refuses an entry that could never match.
func (h Hosts) Check() error {
	if len(h) > maxHosts {
		return refusal.ErrInvalid.Because("has more than the limit of %d hosts", maxHosts)
	}
	for _, entry := range h {
		if domain, wild := strings.CutPrefix(entry, "*."); wild && hostName(domain) == "" || !wild && canonicalHost(entry) == "" {
			return refusal.ErrInvalid.Because("%.80q is not a host; write a name such as imap.example.com or *.example.com, or an IP address, without a scheme or a port", entry)
		}
	}
	return nil
}

// Allows reports whether the list covers a host.
func (h Hosts) Allows(host string) bool {
	return h == nil || canonicalHost(host) != "" && slices.ContainsFunc(h, func(entry string) bool {
		if domain, wild := strings.CutPrefix(entry, "*."); wild {
			return strings.HasSuffix(hostName(host), "."+hostName(domain))
		}
		return canonicalHost(entry) == canonicalHost(host)
	})
}

// canonicalHost returns the one spelling of a name or an IP address, or "" for any other text.
func canonicalHost(text string) string {
	if ip, err := netip.ParseAddr(text); err == nil && ip.Zone() == "" {
		return ip.Unmap().String()
	}
	return hostName(text)
}

// namePattern wants a letter at the start of the last label, because some resolvers read other text as an IP address.
var namePattern = regexp.MustCompile(`^([\w-]{1,63}\.)*[A-Za-z][\w-]{0,62}\.?$`)

func hostName(text string) string {
	if !namePattern.MatchString(text) {
		return ""
	}
	return strings.ToLower(strings.TrimSuffix(text, "."))
}

// ChosenHost returns the host that an account's settings name. It returns false if the account uses the provider's own
// address or that of the workspace's app, because no member chooses those.
func (p *Provider) ChosenHost(settings Values, app App) (host string, chosen bool) {
	for _, s := range p.Settings {
		switch value := settings[s.Name]; {
		case s.Host:
			return value, true
		case s.Type == URLSetting && value != s.Default && value != app.BaseURL:
			if target, err := data.ParseWebURL(value); err == nil {
				value = target.Hostname()
			}
			return value, true
		}
	}
	return "", false
}
