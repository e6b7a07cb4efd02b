package ui

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"net/url"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/http/api"
)

// File is an uploaded file. Its name is empty if the user chose none.
type File struct {
	Name    string
	Content []byte
}

// uploaded reads a form that has one file. It sets File, and returns the form's other values.
func (r *Request) uploaded() (url.Values, error) {
	mediaType, params, _ := mime.ParseMediaType(r.HTTP.Get(fiber.HeaderContentType))
	if mediaType != fiber.MIMEMultipartForm {
		return r.Posted()
	}
	body, err := api.ReadUpload(r.HTTP)
	if err != nil {
		return nil, err
	}
	values, parts := url.Values{}, multipart.NewReader(bytes.NewReader(body), params["boundary"])
	for range maxUploadParts {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // A body that breaks off gives an error that wraps EOF.
			return values, nil
		}
		var content []byte
		if err == nil {
			content, err = io.ReadAll(part)
		}
		switch {
		case err != nil:
			return nil, refusal.ErrMalformed.Because("the upload is incomplete; send it again")
		case part.FileName() != "":
			r.File = File{part.FileName(), content}
		default:
			values.Add(part.FormName(), string(content))
		}
	}
	return nil, refusal.ErrTooLarge.Because("the form has too many values")
}

const maxUploadParts = 100
