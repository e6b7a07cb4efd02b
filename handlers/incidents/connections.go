package incidents

import (
	"fmt"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/incident"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/projections/connectionstate"
)

// connectionTrouble words what is wrong with a connection, or returns "" if nothing of the cause's kind is.
func (v survey) connectionTrouble(cause incident.Cause) string {
	state := connectionstate.Get(v.s, cause.Key)
	switch paused := !state.PausedAt.IsZero(); {
	case cause.Kind == incident.MessagesSetAside && state.SetAside > 0:
		return fmt.Sprintf("The connection %s has set aside messages that it could not store. Try them again, or discard them.", cause.Key)
	case cause.Kind == incident.ConnectionLagging && paused && !state.Claim.IsZero() && v.s.Now.Sub(state.PausedAt) > connection.MaxPause:
		return fmt.Sprintf("The connection %s has been paused for over %s, and its database keeps every change for it. Resume it or delete it before that disk fills.", cause.Key, times.Duration(connection.MaxPause))
	case cause.Kind == incident.ConnectionLagging && state.Lagging:
		return fmt.Sprintf("The connection %s has fallen far behind its source.", cause.Key)
	case cause.Kind != incident.ConnectionFailing:
		return ""
	case state.Failure != 0 && !state.Claim.IsZero():
		return fmt.Sprintf("The connection %s cannot read its database, which keeps every change for it meanwhile.", cause.Key)
	case state.Failure != 0 && !paused:
		return fmt.Sprintf("The connection %s cannot read its source.", cause.Key)
	}
	for _, left := range connectionstate.All(v.s) {
		if left.Ending && left.Connection == cause.Key && left.Failure != 0 {
			return fmt.Sprintf("The replication slot %s of the connection %s could not be dropped from its former database, whose disk it may fill. Onset keeps trying for a week.", connection.NameOf(v.s.Event(left.Claim.Position())), cause.Key)
		}
	}
	return ""
}
