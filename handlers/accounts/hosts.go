package accounts

import (
	"maps"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/handlers/call"
)

// HostUse is a host that personal accounts name.
type HostUse struct {
	Host     string
	Accounts []string
	Allowed  bool
}

// HostsInUse lists the hosts that the workspace setting member_hosts decides on, in the order of their names.
func HostsInUse(c *call.Call) ([]HostUse, error) {
	return call.QueryCatalog(c, func(cat *catalog.Catalog, _ time.Time) (uses []HostUse, _ error) {
		accountsAt := map[string][]string{}
		for name, a := range cat.Accounts {
			if host, chosen := catalog.PersonalHost(cat, a.Member, a.AccountChoice); chosen {
				accountsAt[host] = append(accountsAt[host], name)
			}
		}
		for _, host := range slices.Sorted(maps.Keys(accountsAt)) {
			slices.Sort(accountsAt[host])
			uses = append(uses, HostUse{host, accountsAt[host], cat.Settings.MemberHosts.Allows(host)})
		}
		return uses, nil
	})
}
