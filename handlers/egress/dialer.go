package egress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// DialTimeout limits how long a connection may take to open.
	DialTimeout = 10 * time.Second
	// optionalLookupTimeout limits a lookup whose failure leaves the name to the proxy.
	optionalLookupTimeout = 2 * time.Second
)

// Dialer opens connections to public addresses and to the allowed networks.
type Dialer struct {
	allowed []netip.Prefix
	proxy   *Proxy
	offline bool
	lookup  func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// NewDialer makes a dialer. If proxy is nil, the dialer connects directly.
func NewDialer(allowed []netip.Prefix, proxy *Proxy) *Dialer {
	return &Dialer{allowed: allowed, proxy: proxy, lookup: net.DefaultResolver.LookupNetIP}
}

// ErrOffline refuses every connection of an offline dialer.
var ErrOffline = errors.New("this engine runs tests, and opens no connections")

// Offline makes a dialer that opens no connection, and looks up no name.
func Offline() *Dialer { return &Dialer{offline: true} }

// DialContext opens a TCP connection. With a proxy, it never falls back on a direct connection.
func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if d.offline {
		return nil, ErrOffline
	} else if d.proxy == nil {
		return (&net.Dialer{Timeout: DialTimeout, Control: d.control}).DialContext(ctx, network, address)
	}
	ctx, cancel := context.WithTimeout(ctx, DialTimeout)
	defer cancel()
	host, service, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := net.DefaultResolver.LookupPort(ctx, network, service)
	if err != nil {
		return nil, err
	}
	hosts, err := d.hostsForProxy(ctx, host)
	if err != nil {
		return nil, err
	}
	return d.tunnelToFirst(ctx, hosts, strconv.Itoa(port))
}

// control checks each address as it is dialled, so no DNS answer can bypass the check.
func (d *Dialer) control(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return guard(target.Addr(), d.allowed)
}

// tunnelToFirst tries the hosts in order. Each host but the last gets half of the time that is left.
func (d *Dialer) tunnelToFirst(ctx context.Context, hosts []string, port string) (_ net.Conn, first error) {
	deadline, _ := ctx.Deadline()
	for i, host := range hosts {
		attempt, cancel := context.WithTimeout(ctx, time.Until(deadline)/time.Duration(min(2, len(hosts)-i)))
		conn, err := d.proxy.tunnel(attempt, net.JoinHostPort(host, port))
		if cancel(); err == nil {
			return conn, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// hostsForProxy applies the guard to a host, and returns what the proxy may be asked for. By default those are the
// checked addresses, so that the proxy has no name to resolve differently.
func (d *Dialer) hostsForProxy(ctx context.Context, host string) (hosts []string, refusal error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []string{address.Unmap().WithZone("").String()}, guard(address, d.allowed)
	} else if d.proxy.resolves {
		return []string{host}, d.checkName(ctx, host)
	}
	addresses, err := d.lookup(ctx, "ip", host)
	if err != nil {
		return nil, fmt.Errorf("%w; if only the proxy can resolve this name, start Onset with --proxy-resolves", err)
	}
	// IPv4 comes first, because this node's routes do not tell whether the proxy has IPv6.
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int { return a.Unmap().BitLen() - b.Unmap().BitLen() })
	for _, address := range addresses {
		if err := guard(address, d.allowed); err != nil {
			refusal = cmp.Or(refusal, err)
		} else {
			hosts = append(hosts, address.Unmap().WithZone("").String())
		}
	}
	if len(hosts) == 0 {
		return nil, refusal
	}
	return hosts, nil
}

// plainName matches an ASCII host name. Its last label begins with a letter, because a proxy may read a text such as
// 127.1 or 0x7f000001 as an address.
var plainName = regexp.MustCompile(`^([\w-]+\.)*[A-Za-z][\w-]*\.?$`)

// checkName checks a name that the proxy will resolve. The proxy may choose any of the name's addresses, so all those
// that this node can find must pass the guard.
func (d *Dialer) checkName(ctx context.Context, name string) error {
	if !plainName.MatchString(name) {
		return fmt.Errorf("%q is neither a host name nor an IP address in its usual form", name)
	}
	if strings.HasSuffix("."+strings.ToLower(strings.TrimSuffix(name, ".")), ".localhost") {
		if err := guard(netip.AddrFrom4([4]byte{127, 0, 0, 1}), d.allowed); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, optionalLookupTimeout)
	defer cancel()
	addresses, _ := d.lookup(ctx, "ip", name) // The operator has left unknown names to the proxy's own rules.
	for _, address := range addresses {
		if err := guard(address, d.allowed); err != nil {
			return err
		}
	}
	return nil
}
