package model_test

import (
	"maps"
	"slices"
	"strings"
)

// change is one write or deletion of a sale or a client.
type change struct {
	sale         // a client uses only its id and its version
	vip          bool
	deletes      bool
	age          age
	statesItself bool // the request gives the version beside the data
	misplaced    bool // in a message, its data is where only a mended map looks
}

// age says how a change's version compares with its record's version when the change is sent.
type age string

const (
	newer age = ""
	same  age = "the same"
	older age = "an older"
)

func typeOf(id string) string { return map[byte]string{'s': "sale", 'c': "client"}[id[0]] }

func (c change) isSale() bool { return typeOf(c.id) == "sale" }

// knownVersion returns the version that Onset can see, or zero. A sale also has its version in its data.
func (c change) knownVersion() int64 {
	if c.statesItself || c.isSale() && !c.deletes {
		return c.version
	}
	return 0
}

// content returns what the change leaves in its record.
func (c change) content() change {
	switch {
	case c.deletes:
		return change{sale: sale{id: c.id}, deletes: true}
	case c.isSale():
		return change{sale: c.sale}
	}
	return change{sale: sale{id: c.id}, vip: c.vip}
}

// sentRecord is a record as the requests so far must have left it.
type sentRecord struct {
	content  change
	version  int64 // the highest that it was given
	barred   bool  // a deletion gave that version, so a write needs a higher one
	request  int   // whose change it has
	repeated int   // the latest message that left it as it was
}

// isOrderedWith reports whether versions say which of the record and a change is newer.
func (r sentRecord) isOrderedWith(c change) bool {
	return c.knownVersion() != 0 && r.version != 0 && c.knownVersion() != r.version
}

// owedWrite is an activity that the log must show next.
type owedWrite struct {
	change
	seesNext bool // the next one is part of the same transaction
}

// intake works out from the requests alone which writes must be stored.
type intake struct {
	records  map[string]sentRecord
	owed     []owedWrite
	requests int
	midway   bool // the log has shown a part of a transaction
}

// results counts what became of a request's changes, by the words of the API.
type results map[string]int64

func (m *model) sentRecord(id string) sentRecord {
	if r, known := m.records[id]; known {
		return r
	}
	return sentRecord{content: change{sale: sale{id: id}, deletes: true}}
}

// accept notes the changes of a new request.
func (m *model) accept(changes []change, isTransaction bool) results {
	m.requests++
	return m.acceptFrom(m.requests, changes, isTransaction)
}

func (m *model) acceptFrom(request int, changes []change, isTransaction bool) results {
	counts, first := results{}, len(m.owed)
	m.unchanged = nil
	for _, c := range changes {
		result := m.acceptOne(request, c)
		if counts[result]++; result == "unchanged" {
			m.unchanged = append(m.unchanged, c.id)
		}
	}
	for i := first; i < len(m.owed)-1; i++ {
		m.owed[i].seesNext = isTransaction
	}
	return counts
}

func (m *model) acceptOne(request int, c change) (result string) {
	r, version := m.sentRecord(c.id), c.knownVersion()
	switch {
	case m.erased[c.id]:
		return "suppressed"
	case version != 0 && (version < r.version || version == r.version && r.barred && !c.deletes):
		return "stale"
	case r.content == c.content():
		result = "unchanged"
	case c.deletes:
		result = "deleted"
	case r.content.deletes:
		result = "created"
	default:
		result = "updated"
	}
	if r.version, r.barred = max(r.version, version), c.deletes && (version != 0 || r.barred); result != "unchanged" {
		r.content, r.request = c.content(), request
		m.owed = append(m.owed, owedWrite{change: r.content})
	}
	m.records[c.id] = r
	return result
}

// seeWrite requires an activity to be the one that the requests call for.
func (m *model) seeWrite(stored change) {
	if m.midway = false; len(m.owed) == 0 {
		m.expect(false, wrongWrite, "%v", stored)
		return
	}
	m.expect(m.owed[0].change == stored.content(), wrongWrite, "%v, where %v was next", stored, m.owed[0].change)
	m.midway, m.owed = m.owed[0].seesNext, m.owed[1:]
}

func (m *model) checkWritesAreStored() {
	m.expect(len(m.owed) == 0, writeLost, "%v", m.owed)
	m.owed, m.midway = nil, false
}

// visible returns the records as a rule must see them now. In the middle of a transaction, that is as of its end.
func (m *model) visible() shop {
	whole := shop{maps.Clone(m.sales), maps.Clone(m.clients)}
	for i := 0; m.midway && i < len(m.owed) && (i == 0 || m.owed[i-1].seesNext); i++ {
		whole.apply(m.owed[i].change)
	}
	return whole
}

func (s shop) apply(c change) {
	switch {
	case c.deletes:
		delete(s.sales, c.id)
		delete(s.clients, c.id)
	case c.isSale():
		s.sales[c.id] = c.sale
	default:
		s.clients[c.id] = c.vip
	}
}

// mapping is how the webhook turns a message's items into changes.
type mapping struct {
	mended    bool // it finds misplaced data
	versioned bool
}

// apply returns an item's change, and reports whether the item can be mapped.
func (by mapping) apply(item change) (change, bool) {
	item.statesItself = by.versioned
	return item, by.mended || item.deletes || !item.misplaced
}

// message is a call to the webhook that has been set aside.
type message struct {
	request int
	items   []change
	failed  []string // the records whose items were not stored
	held    bool
}

// webhook is the connection through which some of a history's writes come.
type webhook struct {
	mapping    mapping
	hookPaused bool
	setAside   []message
	unchanged  []string // the records that the last request left as they were
}

// acceptMessage notes a call to the webhook. An item of an erased record is no reason to set the message aside.
func (m *model) acceptMessage(items []change) results {
	var good []change
	var failed []string
	for _, item := range items {
		if c, mapped := m.mapping.apply(item); mapped && !m.hookPaused || m.erased[c.id] {
			good = append(good, c)
		} else {
			failed = append(failed, c.id)
		}
	}
	counts := m.accept(good, true)
	m.noteRepeats(m.requests)
	if failed != nil {
		m.setAside = append(m.setAside, message{m.requests, items, failed, m.hookPaused})
	}
	return results{
		"written": counts["created"] + counts["updated"] + counts["deleted"], "unchanged": counts["unchanged"] + counts["suppressed"],
		"stale": counts["stale"], "set_aside": int64(min(len(failed), 1)),
	}
}

// noteRepeats notes that a message overtakes the earlier ones even for the records that it has left as they were.
func (m *model) noteRepeats(request int) {
	for _, id := range m.unchanged {
		r := m.sentRecord(id)
		r.repeated = max(r.repeated, request)
		m.records[id] = r
	}
}

// dropErasedMessages notes that a message is no longer set aside once all the records whose items it still owes have been erased.
func (m *model) dropErasedMessages() {
	m.setAside = slices.DeleteFunc(m.setAside, func(msg message) bool {
		return !slices.ContainsFunc(msg.failed, func(id string) bool { return !m.erased[id] })
	})
}

// acceptRetry notes that the messages which are set aside, or only the held ones, are tried again.
func (m *model) acceptRetry(onlyHeld bool) results {
	counts := results{"settled": 0, "failed": 0}
	m.setAside = slices.DeleteFunc(m.setAside, func(msg message) bool {
		if onlyHeld && !msg.held {
			return false
		}
		settled := m.tryAgain(msg)
		counts[map[bool]string{true: "settled", false: "failed"}[settled]]++
		return settled
	})
	return counts
}

// tryAgain stores all of a message or nothing, and reports which. An erasure takes only its own record's items.
func (m *model) tryAgain(msg message) bool {
	var changes, fresh []change
	for _, item := range msg.items {
		if c, mapped := m.mapping.apply(item); m.erased[c.id] {
			continue
		} else if changes = append(changes, c); !mapped {
			return false
		}
	}
	for i, c := range changes {
		if !m.isOvertaken(msg.request, c, changes[i+1:]) {
			fresh = append(fresh, c)
		}
	}
	m.acceptFrom(msg.request, fresh, true)
	m.noteRepeats(msg.request)
	return true
}

// isOvertaken reports whether a retried item would put older data over newer data, or be stored a second time.
func (m *model) isOvertaken(request int, c change, rest []change) bool {
	r := m.sentRecord(c.id)
	if r.isOrderedWith(c) {
		return false
	}
	latest := max(r.request, r.repeated)
	return latest > request || latest == request && slices.ContainsFunc(rest, func(next change) bool {
		return next.id == c.id && !r.isOrderedWith(next)
	})
}

func (c change) String() string {
	what := c.sale.String()
	if c.deletes {
		what = "the deletion of " + c.id
	} else if !c.isSale() {
		what = c.id + map[bool]string{true: "(vip)", false: "(no vip)"}[c.vip]
	}
	return strings.Join(slices.DeleteFunc([]string{
		what, map[bool]string{true: "with " + string(c.age) + " version"}[c.age != newer],
		map[bool]string{true: "stating its version"}[c.statesItself], map[bool]string{true: "misplaced"}[c.misplaced],
	}, func(part string) bool { return part == "" }), " ")
}
