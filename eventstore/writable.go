package eventstore

import "context"

const isReadOnly = `SELECT current_setting('transaction_read_only')::boolean`

// Writable refuses a database that answers and takes no writes, as a standby does.
func (s *Store) Writable(ctx context.Context) error {
	var readOnly bool
	if err := s.Pool.QueryRow(ctx, isReadOnly).Scan(&readOnly); err != nil {
		return unavailable(err)
	} else if readOnly {
		return ErrUnavailable.Because("the database is read-only; connect Onset to the primary")
	}
	return nil
}
