package listsource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/handlers/apps/jsonapi"
	"github.com/onset-engine/onset/handlers/connections"
)

// notes is what a connection remembers between polls. It is stored only when it changes.
type notes struct {
	// Loaded says that the first, silent load is over.
	Loaded bool `json:"loaded,omitzero"`
	// Types are those that the map's type, whose hash is TypeRule, has given. Only their records are ever deleted.
	Types    []string  `json:"types,omitempty"`
	TypeRule event.Key `json:"type_rule,omitzero"`
	// NextPath is the hash of the setting next_path, once a reply has shown that it is right.
	NextPath event.Key `json:"next_path,omitzero"`
	// Bad has a hash for each listed item that has been set aside and still cannot be stored.
	Bad []event.Key `json:"bad,omitempty"`
	// Gaps are those of the last poll. A gap that lasts is reported once.
	Gaps []string `json:"gaps,omitempty"`
}

// maxBad bounds the items that are set aside at one time. Others are not lost, because each poll reads them again.
const maxBad = 1000

// A gap is kept for good, so none of these quotes a reply.
const (
	gapCutShort = "The list may have been cut short, so no record was deleted. Check the settings for paging, and whether the API reports errors."
	gapNoNext   = "No reply has had next_path, so only the first page was read, and no record was deleted. If the list has more pages, correct next_path; otherwise remove it."
	gapManyBad  = "Over 1,000 items cannot be stored, and only 1,000 of them are set aside. Each poll tries them all again."
)

// poll is one reading of the whole list.
type poll struct {
	sink          *connections.Sink
	api           api
	before, after notes
	wasBad, bad   map[event.Key]bool
	listed        map[string][]string // ids by type; the type "" has those of the items whose type is not known
}

func newPoll(sink *connections.Sink, api api) *poll {
	p := &poll{sink: sink, api: api, wasBad: map[event.Key]bool{}, bad: map[event.Key]bool{}, listed: map[string][]string{}}
	if sink.Notes != nil {
		p.before = data.Stored[notes](sink.Notes)
	}
	for _, key := range p.before.Bad {
		p.wasBad[key] = true
	}
	p.after = notes{TypeRule: sink.Hash("type", sink.Map.Type), NextPath: p.before.NextPath}
	if p.after.TypeRule == p.before.TypeRule {
		p.after.Types = slices.Clone(p.before.Types)
	}
	return p
}

// run stores nothing until it has read all that it needs, so a poll that fails at the API changes nothing.
func (p *poll) run(ctx context.Context) error {
	if !p.before.Loaded {
		p.sink.Report(connection.Report{Snapshot: &connection.Snapshot{}})
	}
	changes, whole, err := p.read(ctx)
	var deletions []connection.Change
	if err == nil && whole {
		deletions, err = p.deletions(ctx)
	}
	if err != nil {
		return err
	}
	stored, err := p.store(ctx, append(changes, deletions...))
	if err != nil {
		return err
	}
	// If no item could be stored, the map is probably wrong, and the load that follows its mending must be silent too.
	p.after.Loaded = p.before.Loaded || stored > 0 || len(changes) == 0
	return p.finish(ctx)
}

// read returns the list's changes, and whether the list is known to be whole.
func (p *poll) read(ctx context.Context) (changes []connection.Change, whole bool, _ error) {
	list, err := p.api.read(ctx, jsonapi.ReadList)
	if err != nil {
		return nil, false, err
	}
	type write struct {
		of, id  string
		version record.SourceVersion
	}
	now, places := p.sink.Now(), map[write]int{}
	for _, item := range list.Items {
		c, selected := p.sink.Map.Listed(item.Record, now)
		if p.listed[c.Type] = append(p.listed[c.Type], c.ID); !selected {
			continue
		} else if c.Problem == nil && !slices.Contains(p.after.Types, c.Type) {
			p.after.Types = append(p.after.Types, c.Type)
		}
		// Of an item that is listed twice only the later copy counts, or each poll would change its record twice.
		if at, repeated := places[write{c.Type, c.ID, c.Version}]; repeated && c.ID != "" {
			changes[at] = p.watched(c, item.Record)
		} else {
			places[write{c.Type, c.ID, c.Version}], changes = len(changes), append(changes, p.watched(c, item.Record))
		}
	}
	return changes, p.isWhole(list), nil
}

func (p *poll) isWhole(list jsonapi.List) bool {
	nextPath := p.sink.Hash("next_path", p.sink.NextPath)
	if list.NextFound {
		p.after.NextPath = nextPath
	}
	switch {
	case list.Doubt != "":
		p.gap(gapCutShort)
	case list.NextMissing && p.after.NextPath != nextPath:
		p.gap(gapNoNext)
	default:
		return p.sink.Pages == 0
	}
	return false
}

func (p *poll) gap(message string) {
	if !slices.Contains(p.after.Gaps, message) {
		p.after.Gaps = append(p.after.Gaps, message)
	}
}

// watched has an item set aside if it cannot be stored, unless an earlier poll has done that.
func (p *poll) watched(c connection.Change, item data.JSON) connection.Change {
	if c.Problem != nil {
		c.Problem = errors.New(p.sink.Redact(c.Problem.Error()))
	}
	of, id := c.Type, c.ID
	c.Message = func() connection.Message { return connection.Message{Body: data.JSON(p.sink.Redact(string(item)))} }
	c.OnFailure = func() (setAside bool) {
		key := p.sink.Hash("item", of, id)
		if id == "" {
			key = p.sink.Hash("item", string(item))
		}
		if !p.wasBad[key] && !p.bad[key] && len(p.bad) >= maxBad {
			p.gap(gapManyBad)
			return false
		}
		p.bad[key] = true
		return !p.wasBad[key]
	}
	return c
}

// deletions returns a deletion for each record that the list no longer has. A list that changes while it is read can hide an item
// between two pages, so a record is deleted only if a second reading lacks it too.
func (p *poll) deletions(ctx context.Context) ([]connection.Change, error) {
	deletions, err := p.unlisted(ctx)
	if err == nil && len(deletions) > 0 {
		var whole bool
		if _, whole, err = p.read(ctx); err == nil && whole {
			return p.unlisted(ctx)
		}
	}
	return nil, err
}

func (p *poll) unlisted(ctx context.Context) (deletions []connection.Change, _ error) {
	for _, of := range p.after.Types {
		ids, total, err := p.sink.Unlisted(ctx, of, slices.Concat(p.listed[of], p.listed[""]))
		if err != nil {
			return nil, err
		} else if record.CheckDeletions(int64(len(ids)), total, p.sink.Resync && p.sink.Force || connection.AreFew(int64(len(ids)), total)) != nil {
			p.gap(fmt.Sprintf("The list no longer has over a tenth of the records of %s/%s, so none of those was deleted. If that is right, resync with force.", p.sink.Name, of))
			continue
		}
		for _, id := range ids {
			deletions = append(deletions, connection.Change{Type: of, ID: id, OnFailure: func() bool { return false }})
		}
	}
	return deletions, nil
}

// store stores the changes in pages, and returns how many of them it could store.
func (p *poll) store(ctx context.Context, changes []connection.Change) (stored int, _ error) {
	for done, total := 0, len(changes); len(changes) > 0; {
		n := 0
		for size := 0; n < min(len(changes), connections.PageChanges) && size < connections.PageBytes; n++ {
			size += len(changes[n].Data)
		}
		page := connection.Transaction{Changes: changes[:n], Silent: !p.before.Loaded}
		counts, err := p.sink.Store(ctx, connections.Batch{Transactions: []connection.Transaction{page}, NotesAfter: p.interimNotes})
		if err != nil {
			return 0, err
		}
		if stored, done, changes = stored+counts.Written+counts.Unchanged+counts.Stale, done+n, changes[n:]; !p.before.Loaded {
			p.sink.Report(connection.Report{Snapshot: &connection.Snapshot{Rows: int64(done), EstimatedRows: int64(total)}})
		}
	}
	return stored, nil
}

// finish stores the new gaps, and the notes if they have changed.
func (p *poll) finish(ctx context.Context) error {
	for _, gap := range p.after.Gaps {
		if !slices.Contains(p.before.Gaps, gap) {
			if _, err := p.sink.Store(ctx, connections.Batch{Gap: gap}); err != nil {
				return err
			}
		}
	}
	p.after.Bad = sorted(p.bad)
	last := connections.Batch{Notes: p.ifChanged(p.after), Resynced: p.sink.Resync}
	if err := p.sink.Connected(); err != nil || last.Notes == nil && !last.Resynced {
		return err
	}
	_, err := p.sink.Store(ctx, last)
	return err
}

// interimNotes adds the items that have been set aside to the notes in the same commit, in case the poll is interrupted.
func (p *poll) interimNotes() data.JSON {
	if len(p.bad) == 0 {
		return nil
	}
	interim, bad := p.before, maps.Clone(p.wasBad)
	maps.Copy(bad, p.bad)
	interim.Bad = sorted(bad)
	return p.ifChanged(interim)
}

// ifChanged encodes notes, or returns nil if they are the stored ones.
func (p *poll) ifChanged(n notes) data.JSON {
	if encoded := data.Encode(n); string(encoded) != string(p.sink.Notes) {
		return encoded
	}
	return nil
}

func sorted(keys map[event.Key]bool) []event.Key {
	return slices.SortedFunc(maps.Keys(keys), func(a, b event.Key) int { return bytes.Compare(a[:], b[:]) })
}
