package records

import (
	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
)

// ErasedSince reports whether a record was erased after a position, even if its
// id has been let in and written again.
func ErasedSince(s *eventstore.Session, key domain.Key, since domain.Position) bool {
	record := Get(s, key)
	position := record.Position
	if record.HasData() {
		position = record.Created // no erasure lies between that and its latest event
	}
	for position > since {
		fact := s.Event(position).Fact
		if _, erased := fact.(*domain.RecordErased); erased {
			return true
		}
		position = fact.(interface{ Link() *domain.RecordLink }).Link().Prev
	}
	return false
}
