package catalog

import (
	"strings"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
)

// ApplyAndDescribe applies a configuration event, and returns the event's subject as it was before and
// after.
func ApplyAndDescribe(c *Catalog, e event.Event) (before, after data.JSON) {
	subject := e.Data.(event.Configuration).Subject()
	before = describe(c, subject)
	c.Apply(e)
	return before, describe(c, subject)
}

// describe returns a subject as the audit shows it, or nil if the subject does not exist.
func describe(c *Catalog, s event.Subject) data.JSON {
	if c.revisions[s] == 0 {
		return nil
	}
	switch s.Kind {
	case event.SubjectWorkspace:
		return data.Encode(c.Settings)
	case event.SubjectKey:
		return data.Encode(c.Keys[s.Name])
	case event.SubjectMember:
		return data.Encode(c.Members[s.Name])
	case event.SubjectSetup:
		workflow, member, _ := strings.Cut(s.Name, "/")
		return data.Encode(c.Setups[workflow][member].SetupSettings)
	case event.SubjectWorkflow:
		return data.Encode(c.Workflows[s.Name].Summary())
	case event.SubjectTrigger:
		return describeTrigger(c, s.Name)
	case event.SubjectRecordType:
		t, _ := data.ParseRecordType(s.Name)
		return data.Encode(c.RecordTypes[t].Definition)
	case event.SubjectConnection:
		return describeConnection(c.Connections[s.Name])
	case event.SubjectAccount:
		return data.Encode(c.Accounts[s.Name].AccountDetails)
	case event.SubjectApp:
		return data.Encode(c.Apps[s.Name].AppSettings)
	case event.SubjectConnectedModule:
		return data.Encode(c.Connected[s.Name].Settings)
	default:
		return nil
	}
}

func describeTrigger(c *Catalog, name string) data.JSON {
	described := data.JSON("{}")
	if t := c.Triggers[name]; t != nil {
		described = data.Encode(t.Definition())
	}
	if renamed := c.TriggerNames.Name(name); renamed != name {
		described = data.Merge(described, data.JSON(`{"name":`+string(data.Encode(renamed))+`}`))
	}
	if draft := c.TriggerDrafts[name]; draft != nil {
		return data.Merge(described, data.JSON(`{"draft":`+string(draft.Source)+`}`))
	}
	return described
}
