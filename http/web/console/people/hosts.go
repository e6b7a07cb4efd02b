package people

import (
	"slices"
	"strings"
	"unicode"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/accounts"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
)

const hostsPath = membersPath + "/hosts"

// hostsPage shows the hosts that personal accounts may reach, beside the hosts that they name now.
type hostsPage struct {
	allowed  provider.Hosts
	revision event.Position
	inUse    []accounts.HostUse
}

func hostRoutes(site *ui.Site) {
	site.Get(hostsPath, access.MayAudit, showHosts)
	site.Post(hostsPath, access.MayBuild, saveHosts)
}

func showHosts(r *ui.Request) error {
	workspace, err := config.GetWorkspace(r.Call)
	if err != nil {
		return err
	}
	page := hostsPage{allowed: workspace.MemberHosts, revision: r.Call.Revision}
	if page.inUse, err = accounts.HostsInUse(r.Call); err != nil {
		return err
	}
	return parts.Show(r, peoplePage(), page.view())
}

func saveHosts(r *ui.Request) error {
	var patch struct {
		Hosts *provider.Hosts `json:"member_hosts"`
	}
	listed := provider.Hosts(strings.FieldsFunc(r.Form.Get("member_hosts"), func(c rune) bool { return unicode.IsSpace(c) || c == ',' }))
	if r.Form.Get("reach") == "listed" {
		patch.Hosts = &listed
	} else if len(listed) > 0 {
		return refusal.Field("reach", "allows any host, so the list would have no effect; choose the listed hosts, or empty the list")
	}
	if _, err := config.ChangeSettings(r.Call, data.Encode(patch)); err != nil {
		return err
	}
	inUse, err := accounts.HostsInUse(r.Call)
	if slices.ContainsFunc(inUse, func(use accounts.HostUse) bool { return !use.Allowed }) {
		return parts.Done(r, err, "The hosts are saved. The accounts at other hosts have stopped reading.")
	}
	return parts.Done(r, err, "The hosts are saved.")
}

func (p hostsPage) reach() string {
	if p.allowed == nil {
		return "any"
	}
	return "listed"
}
