package people

import (
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
)

func keyRoutes(site *ui.Site) {
	site.Get(keysPath, access.MayAudit, showPeople(auth.ListKeys, keyList))
	site.Get(keysPath+"/new", access.MayBuild, parts.Dialog(keyDialog))
	site.Post(keysPath, access.MayBuild, createKey)
	site.Post(keysPath+"/:id/revoke", access.MayBuild, func(r *ui.Request) error {
		return parts.Done(r, auth.RevokeKey(r.Call, r.Param("id")), "The key is revoked.")
	})
}

func createKey(r *ui.Request) error {
	request := access.KeyRequest{Name: r.Form.Get("name"), Role: access.Role(r.Form.Get("role"))}
	if at, err := r.Time("expires_at"); err != nil {
		return err
	} else if r.Form.Get("expires_at") != "" {
		request.ExpiresAt = &at
	}
	key, err := auth.CreateKey(r.Call, request)
	if err != nil {
		return err
	}
	return r.ShowDialog(secretDialog("Key "+key.Name, key.Token, "Send it in the header Authorization: Bearer KEY."))
}
