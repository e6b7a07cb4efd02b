package settings

import (
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/web/ui"
)

func signingRoutes(site *ui.Site) {
	site.Get(signingPath, access.MayBuild, func(r *ui.Request) error { return show(r, "Signing secret", signingPage()) })
	site.Get(signingPath+"/show", access.MayBuild, func(r *ui.Request) error {
		secret, err := config.SigningSecret(r.Call)
		if err != nil {
			return err
		}
		return r.Render(signingSecretDialog(secret))
	})
	site.Get(signingPath+"/rotate", access.MayBuild, func(r *ui.Request) error { return r.Render(rotateDialog()) })
	site.Post(signingPath+"/rotate", access.MayBuild, rotate)
}

// rotate takes effect once for each dialog. A second rotation would end the overlap of the secret that receivers have.
func rotate(r *ui.Request) error {
	var overlap times.Duration
	if err := overlap.UnmarshalText([]byte(strings.TrimSpace(r.Form.Get("overlap")))); err != nil {
		return refusal.Within("overlap", err)
	}
	r.Once()
	if _, err := config.RotateSigningSecret(r.Call, time.Duration(overlap)); err != nil {
		return err
	}
	secret, err := config.SigningSecret(r.Call)
	if err != nil {
		return err
	}
	return r.ShowDialog(signingSecretDialog(secret))
}
