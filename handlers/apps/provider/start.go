package provider

import "time"

// StartsLate reports whether a first poll comes so long after Since, as when it
// had to be tried again, that what happened between must be found by its date.
// A prompt one can go by the provider's own position, whatever its clock says.
func (p Poll) StartsLate() bool { return p.Cursor == nil && p.Now.Sub(p.Since) > 4*time.Second }
