package stream

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/onset-engine/onset/domain/connection"
)

// cursor is how far a connection has read. It keeps the position of a topic that is no longer listed, in case that comes back.
type cursor struct {
	// Seen has a hash of each topic that the connection has looked for. A subject's name could hold users' data.
	Seen      []string   `json:"seen"`
	Positions []Position `json:"positions"`
}

// Position is how far one log has been read. Its lists have an offset for each partition.
type Position struct {
	Log  string  `json:"log"`
	ID   string  `json:"id,omitzero"`
	Next []int64 `json:"next"`
	// Silent is where the messages that fire triggers begin. It is nil once every partition has come that far.
	Silent []int64 `json:"silent,omitempty"`
}

func hashOf(topic string) string {
	sum := sha256.Sum256([]byte(topic))
	return hex.EncodeToString(sum[:6])
}

func (c *cursor) hasSeen(topic string) bool { return slices.Contains(c.Seen, hashOf(topic)) }

// of returns a log's position, or nil.
func (c *cursor) of(log string) *Position {
	if i := slices.IndexFunc(c.Positions, func(p Position) bool { return p.Log == log }); i >= 0 {
		return &c.Positions[i]
	}
	return nil
}

// reconcile gives every partition of the logs a position that it has, and says where messages may have been missed. A log that
// appears after the connection has looked for its topic has only new messages, so they are all read, and fire triggers.
func (c *cursor) reconcile(logs []Log, settings connection.StreamSettings) (gaps []string) {
	for _, log := range logs {
		if p := c.of(log.Name); p != nil {
			gaps = append(gaps, p.reconcile(log)...)
		} else if slices.ContainsFunc(log.Topics, c.hasSeen) {
			c.Positions = append(c.Positions, start(log, connection.Earliest, true))
		} else {
			c.Positions = append(c.Positions, start(log, settings.Start, settings.FireExisting))
		}
	}
	for _, topic := range settings.Topics {
		if !c.hasSeen(topic) {
			c.Seen = append(c.Seen, hashOf(topic))
		}
	}
	return gaps
}

func start(log Log, at connection.Start, fire bool) Position {
	p := Position{Log: log.Name, ID: log.ID}
	for _, span := range log.Partitions {
		if at == connection.Latest {
			span.First = span.End
		}
		if p.Next = append(p.Next, span.First); !fire {
			p.Silent = append(p.Silent, span.End)
		}
	}
	p.dropSilent()
	return p
}

func (p *Position) reconcile(log Log) (gaps []string) {
	if p.isReplacedBy(log) {
		*p = start(log, connection.Earliest, true)
		return []string{fmt.Sprintf("%s was made anew, so it is read from its beginning. Any messages of the old one that had not been read are lost.", log.Name)}
	}
	p.ID = log.ID
	for i, span := range log.Partitions {
		if i == len(p.Next) {
			p.Next = append(p.Next, 0)
		}
		if next := p.Next[i]; next < span.First {
			gaps = append(gaps, fmt.Sprintf("The broker removed the messages %d to %d of %s before they were read.", next, span.First-1, p.name(i)))
		} else if next > span.End {
			gaps = append(gaps, p.truncated(i))
		}
		if p.Next[i] = min(max(p.Next[i], span.First), span.End); i < len(p.Silent) {
			p.Silent[i] = min(p.Silent[i], span.End)
		}
	}
	p.dropSilent()
	return gaps
}

// isReplacedBy reports whether a log is not the one that the position is in. Without ids, only a log that has shrunk shows that.
func (p *Position) isReplacedBy(log Log) bool {
	if len(log.Partitions) < len(p.Next) {
		return true
	} else if p.ID != "" && log.ID != "" {
		return p.ID != log.ID
	}
	for i, next := range p.Next {
		if next > log.Partitions[i].End {
			return true
		}
	}
	return false
}

func (p *Position) truncated(partition int) string {
	return fmt.Sprintf("The broker lost the latest messages of %s, and may have put others in their place. Resync to read those.", p.name(partition))
}

// name returns a partition's name for users.
func (p *Position) name(partition int) string {
	if len(p.Next) == 1 {
		return p.Log
	}
	return fmt.Sprintf("%s/%d", p.Log, partition)
}

// rewind goes back to the beginning of a log with which the position is reconciled. What has been read is silent the second time.
func (p *Position) rewind(log Log) {
	silent := make([]int64, len(p.Next))
	copy(silent, p.Silent)
	for i, span := range log.Partitions {
		silent[i], p.Next[i] = max(silent[i], p.Next[i]), span.First
	}
	p.Silent = silent
	p.dropSilent()
}

func (p *Position) isSilent(partition int, offset int64) bool {
	return partition < len(p.Silent) && offset < p.Silent[partition]
}

// silentLeft returns how many offsets are still to be read silently.
func (p *Position) silentLeft() (left int64) {
	for i, end := range p.Silent {
		left += max(0, end-p.Next[i])
	}
	return left
}

func (p *Position) dropSilent() {
	if p.silentLeft() == 0 {
		p.Silent = nil
	}
}

// behind returns how many offsets of a log have not been read.
func (p *Position) behind(log Log) (offsets int64) {
	for i, span := range log.Partitions {
		offsets += max(0, span.End-p.Next[i])
	}
	return offsets
}
