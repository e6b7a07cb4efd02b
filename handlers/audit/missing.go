package audit

import (
	"cmp"
	"fmt"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
)

// missingPayloads tracks the events of a file that lack their payloads, until a payloads.blanked event lists them. Its
// bitmaps count from the file's first position.
type missingPayloads struct {
	erased   bitmap // the payload had been erased from the log
	omitted  bitmap // the line has no payload, as in an export without payloads
	withheld int64

	expected    bool // the export was made with payloads
	reachesHead bool // the last line so far is this export's own event
}

// holdsResult lists the types of the events whose payloads an export can withhold.
var holdsResult = map[string]bool{"step.failed": true, "step.finished": true, "step.waiting": true, "run.finished": true}

// add records a line whose hash has been checked.
func (m *missingPayloads) add(e parsedLine, first event.Position, configures bool) error {
	m.reachesHead = false
	switch {
	case e.Payload != nil:
		m.expected = m.expected || !configures
	case len(e.Digest) == 0:
	case e.Erased:
		m.erased.set(e.Position-first, true)
	case e.Withheld && holdsResult[e.Type]:
		m.withheld++
	default:
		m.omitted.set(e.Position-first, true)
	}
	switch e.Type {
	case (*event.PayloadsErased)(nil).Type():
		var f event.PayloadsErased
		if err := data.Restore(e.Facts, &f); err != nil {
			return &Break{e.Position, "altered", "its facts cannot be read: " + err.Error()}
		}
		for _, position := range f.Positions {
			if first <= position && position < e.Position {
				m.erased.set(position-first, false)
				m.omitted.set(position-first, false)
			}
		}
	case (*event.AuditExported)(nil).Type():
		var f event.AuditExported
		if e.Complete > 0 && !e.Behind && data.Restore(e.Facts, &f) == nil && f.Last == e.Position {
			m.reachesHead, m.expected = true, m.expected || f.Payloads
		}
	}
	return nil
}

// unproven counts the missing payloads that no event lists as erased. In an export that reaches the head of the log,
// any such payload is a *Break. In a shorter export, a later event may list it.
func (m *missingPayloads) unproven(first event.Position) (count int64, _ error) {
	earliest, _ := m.erased.first()
	if count = m.erased.count; m.expected {
		if omitted, found := m.omitted.first(); found && (count == 0 || omitted < earliest) {
			earliest = omitted
		}
		count += m.omitted.count
	}
	if count > 0 && m.reachesHead {
		return count, &Break{first + earliest, "altered", fmt.Sprintf("its payload is missing, and no payloads.blanked event lists it (%d in all)", count)}
	}
	return count, nil
}

func (m *missingPayloads) close() error { return cmp.Or(m.erased.close(), m.omitted.close()) }
