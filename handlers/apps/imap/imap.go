// Package imap polls a folder of any IMAP server. It opens folders read-only, so no mail is marked as read.
package imap

import (
	"context"
	"slices"
	"strings"

	"github.com/emersion/go-imap/v2"

	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/handlers/apps/adapter"
	"github.com/onset-engine/onset/handlers/apps/mail"
)

// Provider is IMAP.
type Provider struct{}

var (
	_ adapter.Provider   = Provider{}
	_ adapter.Identifier = Provider{}
	_ adapter.Lister     = Provider{}
	_ adapter.Sampler    = Provider{}
	_ adapter.Poller     = Provider{}
)

const (
	withAttachment = "new_message_with_attachment"
	filed          = "filed_message"
)

// Describe returns the provider's description.
func (Provider) Describe() *provider.Provider {
	settings := provider.SettingList{
		{Name: "folder", Help: "The folder to watch", Default: "INBOX", Listed: true},
		{Name: "from", Help: "Only mail whose sender contains this", Filter: true},
		{Name: "to", Help: "Only mail whose To contains this", Filter: true},
		{Name: "subject", Help: "Only mail whose subject contains this", Filter: true},
		{Name: "search", Help: "Only mail whose header or body contains this", Filter: true},
	}
	event := func(name, title string) provider.Event {
		return provider.Event{Name: name, Title: title, Polled: true, Settings: settings, Fields: mail.FolderFields, Trusted: mail.Trusted}
	}
	return &provider.Provider{
		Name: "imap", Title: "IMAP", Methods: []provider.Method{provider.ByPassword, provider.ByOAuth, provider.ByToken},
		OAuth: oauth(),
		Settings: provider.SettingList{
			{Name: "host", Help: "The server's name, such as imap.example.com", Required: true, Host: true},
			{Name: "username", Help: "Usually the mail address", Required: true},
			{Name: "security", Help: "With none, the password and all mail travel in the clear", Options: []string{byTLS, byStartTLS, inTheClear}, Default: byTLS, Access: true},
			{Name: "port", Help: "By default 993 with tls, and else 143", Type: provider.NumberSetting, Access: true},
			{Name: "certificate_sha256", Help: "The fingerprint of the one certificate to accept, for a server that signs its own", Access: true},
		},
		Events: []provider.Event{
			event("new_message", "New message"),
			event(withAttachment, "New message with an attachment").Narrowing("new_message"),
			event(filed, "Message put into a folder, however old"),
		},
	}
}

// Identify logs in.
func (Provider) Identify(ctx context.Context, a *adapter.Account) (provider.Identity, error) {
	s, err := login(ctx, a)
	if err != nil {
		return provider.Identity{}, err
	}
	defer s.close()
	return provider.Identity{ID: strings.ToLower(a.Login["username"] + " at " + a.Login["host"]), Name: a.Login["username"]}, nil
}

// Choices lists the folders that can hold mail.
func (Provider) Choices(ctx context.Context, q adapter.Query, _ string) (choices []adapter.Choice, _ error) {
	s, err := login(ctx, q.Account)
	if err != nil {
		return nil, err
	}
	defer s.close()
	folders, err := s.List("", "*", nil).Collect()
	for _, f := range folders {
		if !slices.Contains(f.Attrs, imap.MailboxAttrNoSelect) && !slices.Contains(f.Attrs, imap.MailboxAttrNonExistent) {
			choices = append(choices, adapter.Choice{Value: f.Mailbox, Label: f.Mailbox})
		}
	}
	slices.SortFunc(choices, func(a, b adapter.Choice) int { return strings.Compare(a.Value, b.Value) })
	return choices, failure("list the folders", err)
}

// Latest returns the newest matching mails. It looks no further back than one poll would read.
func (Provider) Latest(ctx context.Context, q adapter.Query) (items []provider.Item, _ error) {
	f, err := open(ctx, q)
	if err != nil {
		return nil, err
	}
	defer f.close()
	uids, err := f.searchFor(1, criteria(q.Settings))
	for _, uid := range slices.Backward(uids) {
		if len(items) == adapter.Samples || f.isPageFull() {
			break
		}
		found, err := f.item(uid)
		if err != nil && !adapter.IsItemError(err) {
			return nil, err
		}
		items = append(items, found...)
	}
	return items, err
}
