package outlookmail

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers/apps/graph"
	"github.com/onset-engine/onset/handlers/apps/mail"
	"github.com/onset-engine/onset/handlers/apps/provider"
)

const (
	members     = "conversationId,from,toRecipients,ccRecipients,replyTo,subject,body," + received
	attachments = "attachments($select=name,contentType,size,isInline)"
)

// corrupt are Graph's codes for a mail that it can never give.
var corrupt = []string{"ErrorCorruptData", "ErrorItemCorrupt", "ErrorMessageSizeExceeded"}

// read fetches each of the mails, but for those that have been deleted meanwhile.
func (f folder) read(ctx context.Context, mails []gjson.Result) (items []domain.AppItem, _ error) {
	if len(mails) == 0 {
		return nil, nil
	}
	place, err := f.Get(ctx, graph.Link(f.path, "$select", "displayName"))
	if err != nil {
		return nil, err
	}
	for _, listed := range mails {
		id := listed.Get("id").Str
		switch reply, err := f.Get(ctx, graph.Link(f.mailbox+graph.Path("messages", id), "$select", members, "$expand", attachments)); {
		case err == nil:
			items = append(items, messageOf(reply.Result, place.Get("displayName").Str).Item(id))
		case slices.Contains(corrupt, graph.Code(err)):
			items = append(items, domain.AppItem{ID: id, Problem: "Outlook answers " + graph.Code(err)})
		case errors.Is(err, provider.ErrTooLarge):
			items = append(items, domain.AppItem{ID: id, Problem: err.Error()})
		case !provider.HasStatus(err, http.StatusNotFound) || graph.Code(err) != "ErrorItemNotFound":
			return nil, err
		}
	}
	return items, nil
}

func messageOf(m gjson.Result, folder string) mail.Message {
	addresses := func(member string) []string { return graph.Texts(m.Get(member + ".#.emailAddress.address")) }
	message := mail.Message{
		From: m.Get("from.emailAddress.address").Str, FromName: m.Get("from.emailAddress.name").Str,
		To: addresses("toRecipients"), Cc: addresses("ccRecipients"), ReplyTo: addresses("replyTo"),
		Subject: m.Get("subject").Str, ReceivedAt: m.Get(received).Time(), Folder: folder,
		MessageID: m.Get("id").Str, ConversationID: m.Get("conversationId").Str,
	}
	message.Text, message.HTML = graph.Body(m.Get("body"))
	for _, a := range m.Get("attachments").Array() {
		if !a.Get("isInline").Bool() {
			message.Attachments = append(message.Attachments, mail.Attachment{Name: a.Get("name").Str, Type: a.Get("contentType").Str, Size: a.Get("size").Int()})
		}
	}
	return message
}
