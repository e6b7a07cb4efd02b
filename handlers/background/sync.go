package background

import (
	"cmp"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/ledger"
	"github.com/onset-engine/onset/projections/records"
)

const syncPage = 2000

// deleteUnseen deletes a page of the records that a finished sync did not see.
// It looks under the head lock, so a record that is written meanwhile stays.
func deleteUnseen(j *Job, order domain.SyncOrder) error {
	writer := ledger.Writer{Hasher: j.Hasher, Options: order.Options}
	return j.Commit(func(tx *eventstore.Tx) (domain.Draft, error) {
		unseen := records.Unseen(tx.Session, order.RecordType, order.Sync, cmp.Or(j.Cursor, order.Sync.Position()), syncPage)
		found, events := records.Fitting(tx.Session, unseen)
		if len(found) == 0 {
			return j.Finish(domain.TaskIsDone, j.TaskProgress, ""), nil
		}
		for i, e := range events {
			if _, err := writer.Write(tx, domain.Write{Ref: domain.RecordRef(e), Key: found[i].Key, Mode: domain.Delete}); err != nil {
				return domain.Draft{}, err
			}
		}
		progress := j.Progress(j.Affected+int64(len(found)), 0, order.Total, len(found), len(found))
		progress.Cursor = found[len(found)-1].Row.Created
		return j.Advance(progress, tx.Now), nil
	})
}
