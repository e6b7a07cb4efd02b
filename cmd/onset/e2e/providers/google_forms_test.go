package providers_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func init() { apps["google_forms"] = func(t *testing.T, _ *rig) app { return newGoogleForm(t) } }

// googleForm lists its responses newest first, as Google promises no order.
type googleForm struct {
	*googleFake
	responses []object
}

const googleFormBody = `{"formId":"form-1","info":{"title":"Feedback"},"items":[
	{"title":"1. Name","questionItem":{"question":{"questionId":"a"}}},
	{"title":"Welcome","textItem":{}},
	{"title":"Why?","questionItem":{"question":{"questionId":"b"}}},
	{"title":"Why?","questionItem":{"question":{"questionId":"c"}}},
	{"title":"Topics","questionItem":{"question":{"questionId":"d","choiceQuestion":{"type":"CHECKBOX"}}}},
	{"title":"Rate","questionGroupItem":{"grid":{"columns":{"type":"RADIO"}},"questions":[{"questionId":"e","rowQuestion":{"title":"Speed"}}]}},
	{"title":"CV","questionItem":{"question":{"questionId":"f"}}}]}`

func newGoogleForm(t *testing.T) *googleForm {
	f := &googleForm{googleFake: newGoogleFake(t, "google_forms")}
	f.route("/drive/v3/about", "drive.metadata.readonly", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, object{"user": object{"emailAddress": "ann@example.com"}})
	})
	f.route("/drive/v3/files", "drive.metadata.readonly", func(w http.ResponseWriter, r *http.Request) {
		answer(w, http.StatusOK, googlePage(r, "files", []object{{"id": "form-1", "name": "Feedback"}}))
	})
	f.route("/v1/forms/form-1", "forms.body.readonly", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(googleFormBody)) })
	f.route("/v1/forms/form-1/responses", "forms.responses.readonly", func(w http.ResponseWriter, r *http.Request) {
		from, err := time.Parse("timestamp >= 2006-01-02T15:04:05Z", r.FormValue("filter"))
		if err != nil {
			googleError(w, http.StatusBadRequest, "badRequest")
			return
		}
		found := slices.DeleteFunc(slices.Clone(f.responses), func(o object) bool { return o["lastSubmittedTime"].(time.Time).Before(from) })
		answer(w, http.StatusOK, googlePage(r, "responses", found))
	})
	return f
}

func googleAnswer(text string) object {
	return object{"textAnswers": object{"answers": []object{{"value": text}}}}
}

func (f *googleForm) submit(id string, created, submitted time.Time, answers object) {
	f.locked(func() {
		others := slices.DeleteFunc(f.responses, func(o object) bool { return o["responseId"] == id })
		f.responses = slices.Insert(others, 0, object{"responseId": id, "createTime": created, "lastSubmittedTime": submitted, "answers": answers})
	})
}

func (f *googleForm) settings(string) string { return `{"form":"form-1"}` }

func (f *googleForm) happen(event, mark string, at time.Time) {
	if event == "new_response" {
		f.submit(mark, at, at, nil)
	} else {
		f.submit(mark, at.AddDate(-1, 0, 0), at, nil)
	}
}

func TestGoogleFormsKeysAnswersByTheirQuestions(t *testing.T) {
	r, f := newRig(t), newGoogleForm(t)
	f.withheld = "drive.metadata.readonly"
	r.onGoogle(f.googleFake, "new_response", `{"form":"https://docs.google.com/forms/d/form-1/edit#responses"}`)

	at := r.second()
	f.submit("1", at, at, object{
		"a": googleAnswer("Bob"), "b": googleAnswer("first"), "c": googleAnswer("second"), "d": googleAnswer("Go"), "e": googleAnswer("5"),
		"f":       object{"fileUploadAnswers": object{"answers": []object{{"fileId": "x", "fileName": "cv.pdf", "mimeType": "application/pdf"}}}},
		"removed": googleAnswer("kept"),
	})
	r.poll()
	f.submit("2", at, at, object{"a": googleAnswer(strings.Repeat("é", 1<<20))})
	r.poll()

	require.JSONEq(t, `{"1 Name":"Bob","Why?":"first","Why? (2)":"second","Topics":["Go"],"Rate [Speed]":"5","removed":"kept",
		"CV":[{"name":"cv.pdf","type":"application/pdf","url":"https://drive.google.com/open?id=x"}]}`, r.inputField("new_response", "answers")[0])
	require.Equal(t, []string{"false", "true"}, r.inputField("new_response", "truncated"))

	f.locked(func() { f.withheld = "forms.body.readonly" })
	r.poll()
	require.Equal(t, []string{"https://www.googleapis.com/auth/forms.body.readonly"}, r.Get("/v1/accounts/ann").Texts("missing_permissions"))
}

func TestGoogleFormsTellsEditsFromNewResponsesWhateverTheirDates(t *testing.T) {
	r, f := newRig(t), newGoogleForm(t)
	longAgo, justBefore := r.Clock.Now().AddDate(-1, 0, 0), r.second()
	f.submit("old", longAgo, longAgo, nil)
	for i := range 3 {
		f.submit(fmt.Sprint("recent ", i), justBefore, justBefore, nil)
	}
	r.second()
	r.onGoogle(f.googleFake, "new_response", f.settings(""))
	r.onGoogle(f.googleFake, "new_or_updated_response", f.settings(""))
	submit := func(id string, at time.Time) {
		f.submit(id, at, at, nil)
		r.poll()
	}

	submit("slow clock", justBefore.Add(-time.Minute))
	submit("tomorrow", r.second().Add(24*time.Hour))
	r.After(time.Hour)
	submit("listed late", r.second().Add(-10*time.Minute))
	f.submit("old", longAgo, r.second(), nil)
	f.submit("recent 0", justBefore, r.second(), nil)
	r.poll()

	require.Equal(t, []string{"slow clock", "tomorrow", "listed late"}, r.inputField("new_response", "response_id"))
	require.ElementsMatch(t, []string{`["slow clock",false]`, `["tomorrow",false]`, `["listed late",false]`, `["old",true]`, `["recent 0",true]`},
		r.inputField("new_or_updated_response", "[response_id,edited]"))
}
