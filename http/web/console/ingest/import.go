package ingest

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/records"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
)

// The node keeps no file between the preview and the import. The browser sends the file again, with the preview's
// digest, so any node can take either request.
func importRoutes(site *ui.Site) {
	site.Get(parts.ImportPath, access.MayBuild, func(r *ui.Request) error {
		types, err := knownTypes(r)
		if err != nil {
			return err
		}
		return parts.Show(r, ui.Page{Title: "Import a file", Crumbs: crumbs}, importForm(r.Query("of"), types))
	})
	site.Upload(parts.ImportPath+"/preview", access.MayBuild, previewImport)
	site.Upload(parts.ImportPath, access.MayBuild, runImport)
}

// upload is a file that has been checked.
type upload struct {
	*records.Import
	Of     data.RecordType
	Digest string // of the file and the form's choices
	IsCSV  bool
	Silent bool
	Syncs  bool // the records that the file lacks are deleted
}

func checkUpload(r *ui.Request) (u upload, err error) {
	if u.Of, err = postedType(r); err != nil {
		return u, err
	} else if r.File.Name == "" {
		return u, refusal.Field("file", "is required")
	}
	b := records.Batch{Of: u.Of, Body: r.File.Content, IDField: strings.TrimSpace(r.Form.Get("id_field"))}
	if b.WriteContext, err = postedOptions(r); err != nil {
		return u, err
	}
	if r.Form.Get("mode") == "merge" {
		b.Mode = record.Merge
	}
	encoding := strings.TrimSpace(r.Form.Get("encoding"))
	if b.Charset, err = data.ParseCharset(encoding); err != nil {
		return u, refusal.Within("encoding", err)
	}
	text := bufio.NewReaderSize(b.Charset.Reader(bytes.NewReader(b.Body)), 64<<10)
	if b.Format, err = data.DetectFormat(path.Ext(r.File.Name), text); err != nil {
		return u, refusal.Within("file", err)
	} else if u.Import, err = records.CheckImport(r.Call, b); err != nil {
		return u, err
	} else if u.Records == 0 {
		return u, refusal.Field("file", "has no records")
	}
	if u.Silent, u.Syncs = b.Silent, r.Form.Get("missing") == "delete"; u.Syncs {
		err = u.CountMissing(r.Call)
	}
	digest := sha256.New()
	fmt.Fprintf(digest, "%s %q %d %d %t %t %q %s\n", b.Of, b.IDField, b.Format, b.Mode, b.Silent, u.Syncs, encoding, b.Date.UTC())
	digest.Write(b.Body)
	u.Digest, u.IsCSV = hex.EncodeToString(digest.Sum(nil)), b.Format == data.CSV
	return u, err
}

func previewImport(r *ui.Request) error {
	u, err := checkUpload(r)
	if err != nil {
		return err
	}
	var watchers []string
	if !u.Silent {
		if watchers, err = config.EnabledWatchers(r.Call, u.Of); err != nil {
			return err
		}
	}
	return r.ShowPreview(u.preview(watchers, ui.With(parts.ImportPath, "digest", u.Digest, "preview", rand.Text(), "deleting", fmt.Sprint(u.Missing))))
}

// runImport stores a file once for each preview. After a break, the same button goes on where the import stopped.
func runImport(r *ui.Request) error {
	u, err := checkUpload(r)
	if err != nil {
		return err
	} else if u.Digest != r.Query("digest") {
		return refusal.ErrConcurrentChange.Because("the file or a choice is not that of the preview, so nothing was imported; look at a new preview first")
	} else if seen, _ := strconv.ParseInt(r.Query("deleting"), 10, 64); u.Missing > seen {
		return refusal.ErrConcurrentChange.Because("the file now lacks more records than the preview counted, so nothing was imported; look at a new preview first")
	}
	key := r.Query("preview") + " " + u.Digest
	return r.ShowProgress("Importing", "record", func(p *ui.Progress) templ.Component {
		counts, finished, err := u.store(r.Call, key, func(stored int) { p.Report(int64(stored), int64(u.Records)) })
		if err != nil {
			return u.stopped(counts, p.Explain(err))
		}
		return u.imported(counts, finished)
	})
}

func (u upload) store(c *call.Call, key string, progress func(stored int)) (records.Counts, records.FinishedSync, error) {
	if u.Syncs {
		return u.Sync(c, key, progress)
	}
	counts, err := u.Store(c, key, progress)
	return counts, records.FinishedSync{}, err
}

// buttonLabel says what an import does.
func (u upload) buttonLabel() string {
	if u.Missing > 0 {
		return "Import " + ui.Count(u.Records, "record") + " and delete " + ui.Number(u.Missing)
	}
	return "Import " + ui.Count(u.Records, "record")
}
