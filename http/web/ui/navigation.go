package ui

import (
	"context"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/access"
)

// section is an entry of the navigation. Its icon is an SVG path on a grid of 16 by 16.
type section struct {
	Link
	may  access.Permission
	icon string
}

type group struct {
	title    string
	sections []section
}

var navigation = []group{
	{"Observe", []section{
		{Link{"Overview", "/"}, access.MayRead, "M2 13.5h12M4 11V7M8 11V2.5M12 11V5"},
		{Link{"Incidents", "/incidents"}, access.MayRead, "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1"},
		{Link{"Records", "/records"}, access.MayRead, "M3.5 2v12M2 4.5h3M2 11.5h3M7.5 4.5H14M7.5 8H12M7.5 11.5H14"},
		{Link{"Runs", "/runs"}, access.MayLook, "M4.5 2.5v11l9-5.5z"},
		{Link{"Approvals", ApprovalsPath}, access.MayLook, "M2.5 2.5h11v11h-11zM5.5 8l2 2 3-3.5"},
		{Link{"Upcoming", UpcomingPath}, access.MayRead, "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 4.5V8l2.5 1.5"},
		{Link{"Tasks", "/tasks"}, access.MayRead, "M2 4.5 3.5 6 6 3M2 11l1.5 1.5L6 9.5M8.5 4.5H14M8.5 11H14"},
	}},
	{"Build", []section{
		{Link{"Connections", ConnectionsPath}, access.MayRead, "M2.5 4c0-2.7 11-2.7 11 0s-11 2.7-11 0v8c0 2.7 11 2.7 11 0V4M2.5 8c0 2.7 11 2.7 11 0"},
		{Link{"Triggers", "/triggers"}, access.MayRead, "M9 1.5 3 9h4.5L7 14.5 13 7H8.5z"},
		{Link{"Workflows", "/workflows"}, access.MayLook, "M2 2h5v5H2zM9 9h5v5H9zM4.5 7v4.5H9"},
		{Link{"Forms", FormsPath}, access.MayUse, "M3 2h10v12H3zM5.5 5.5h5M5.5 8h5M5.5 10.5h2.5"},
		{Link{"Accounts", "/accounts"}, access.MayLook, "M5.5 2v3M10.5 2v3M3.5 5h9v2a4.5 4.5 0 0 1-9 0zM8 11.5V14"},
		{Link{"Modules", "/modules"}, access.MayRead, "M8 1.5 14 5v6l-6 3.5L2 11V5zM2 5l6 3.3L14 5M8 8.3v6.2"},
	}},
	{"Operate", []section{
		{Link{"Members and keys", "/members"}, access.MayAudit, "M8 7.5A2.75 2.75 0 1 0 8 2a2.75 2.75 0 0 0 0 5.5zM2.5 14c.5-5.5 10.5-5.5 11 0"},
		{Link{"Settings", SettingsPath}, access.MayBuild, "M2 4.5h12M2 11.5h12M5.5 2.5v4M10.5 9.5v4"},
		{Link{"Projections", "/projections"}, access.MayRead, "M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3"},
		{Link{"Audit log", "/audit"}, access.MayAudit, "M8 1.5 13.5 3.5V8c0 3-2.5 5.5-5.5 6.5C5 13.5 2.5 11 2.5 8V3.5zM5.5 8l2 2 3-3.5"},
	}},
}

// open returns the sections that the viewer may open.
func (g group) open(ctx context.Context) []section {
	return slices.DeleteFunc(slices.Clone(g.sections), func(s section) bool { return !May(ctx, s.may) })
}

func (s section) holds(path string) bool {
	return path == s.Path || strings.HasPrefix(path, s.Path+"/")
}

// HomeOf returns the path of a role's home page.
func HomeOf(role access.Role) string {
	if access.MayRead.Check(role) != nil {
		return FormsPath
	}
	return "/"
}
