package github

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/schema"
	"github.com/onset-engine/onset/domain/sender"
	"github.com/onset-engine/onset/handlers/apps/adapter"
	"github.com/onset-engine/onset/handlers/inbound"
)

// eventType describes an event that this provider offers, and where to find that event in GitHub's data.
type eventType struct {
	name, title  string
	hook, action string // the event name and the action of its deliveries
	at           string // the JSON path of the time at which the event happened
	fields       []schema.Output
	read         func(delivery) []provider.Item
	latest       sample
}

var events = []eventType{
	{"push", "Push", "push", "", "repository.pushed_at", adapter.FieldsOf[push](), readPush, latestCommits},
	{"new_commit", "New commit", "push", "", "repository.pushed_at", adapter.FieldsOf[commit](), readCommits, latestCommits},
	{"issue_opened", "Issue opened", "issues", "opened", "issue.created_at", adapter.FieldsOf[issue](), readIssue, latestIssues("all", "created")},
	{"issue_closed", "Issue closed", "issues", "closed", "issue.closed_at", adapter.FieldsOf[issue](), readIssue, latestIssues("closed", "updated")},
	{"issue_comment", "New comment on an issue or a pull request", "issue_comment", "created", "comment.created_at", adapter.FieldsOf[comment](), readComment, latestComments},
	{"pull_request_opened", "Pull request opened", "pull_request", "opened", "pull_request.created_at", adapter.FieldsOf[pullRequest](), readPullRequest, latestPulls("all", "created")},
	{"pull_request_merged", "Pull request merged", "pull_request", "closed", "pull_request.merged_at", adapter.FieldsOf[pullRequest](), readMerge, latestPulls("closed", "updated")},
	{"release_published", "Release published", "release", "published", "release.published_at", adapter.FieldsOf[release](), readRelease, latestReleases},
	{"new_star", "New star", "star", "created", "starred_at", adapter.FieldsOf[star](), readStar, latestStars},
}

// delivery is a webhook payload with its id, which stays the same when the payload is sent again.
type delivery struct {
	gjson.Result
	id string
}

func singleItem[Record any](d delivery, record Record) []provider.Item {
	return []provider.Item{{ID: d.id, Record: data.Encode(record)}}
}

// clockSlack is how far GitHub's clock may be behind Onset's.
const clockSlack = time.Minute

// Receive verifies a delivery, and returns items for each event type that the delivery matches. A ping matches none.
func (Provider) Receive(p adapter.Push, sub adapter.Subscription) (r adapter.Received, _ error) {
	if err := (inbound.Request{Header: p.Header, Body: p.Body}).Verify(sender.Signature{Scheme: "github"}, p.Now, sub.Secret); err != nil {
		return r, err
	} else if !gjson.ValidBytes(p.Body) {
		return r, errNotJSON
	}
	d := delivery{gjson.ParseBytes(p.Body), p.Header.Get("X-GitHub-Delivery")}
	for _, e := range events {
		if e.hook != p.Header.Get("X-GitHub-Event") || e.action != d.Get("action").Str {
			continue
		}
		for _, item := range e.read(d) {
			item.Event = e.name
			r.Items = append(r.Items, item)
		}
		if at := timeOf(d.Get(e.at)); at != nil {
			r.Before = at.Add(clockSlack)
		}
	}
	return r, nil
}

var errNotJSON = refusal.ErrInvalid.Because("the body is not JSON; the hook's content type must be application/json")

// timeOf parses an ISO 8601 time, or the Unix seconds that a push payload uses.
func timeOf(v gjson.Result) *time.Time {
	if v.Type == gjson.Number {
		return new(time.Unix(v.Int(), 0).UTC())
	}
	return adapter.TimeOf(v)
}

// maxListedCommits is how many commits GitHub lists in a push. Gitea lists fewer, and reports the total.
const maxListedCommits = 2048

// commitsOf returns a push's commits, oldest first. Gitea sends them newest first.
func commitsOf(d delivery) []gjson.Result {
	commits := d.Get("commits").Array()
	if len(commits) > 0 && commits[0].Get("id").Str == d.Get("after").Str {
		slices.Reverse(commits)
	}
	return commits
}

// readCommits returns an item for each commit. The id includes the branch, so a commit fires again when it is
// merged into another branch.
func readCommits(d delivery) (items []provider.Item) {
	commits, from, on := commitsOf(d), originOf(d), refOf(d)
	if on.Branch == "" {
		return nil
	}
	for _, c := range commits {
		items = append(items, provider.Item{ID: c.Get("id").Str + "@" + on.Branch, Record: data.Encode(commitOf(from, on, c))})
	}
	if len(commits) == maxListedCommits || int(d.Get("total_commits").Int()) > len(commits) {
		items = append(items, provider.Item{ID: d.id, Problem: fmt.Sprintf("the push lists only %d of its commits, and the others do not fire", len(commits))})
	}
	return items
}

func readMerge(d delivery) []provider.Item {
	if d.Get("pull_request.merged_at").Str == "" {
		return nil
	}
	return readPullRequest(d)
}
