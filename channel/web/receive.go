package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"regexp"
	"strings"

	"github.com/errand/errand"
)

// envelope is room for what a body holds besides text and files.
const envelope = 64 << 10

var messageID = regexp.MustCompile(`^[!-~]{1,100}$`)

// A submission is a message as a client sends it.
type submission struct {
	ID       string `json:"id"`
	Text     string `json:"text"`
	Timezone string `json:"timezone"`
	files    []errand.Attachment
}

// receive answers 202 once a message is on disk.
func (s *server) receive(w http.ResponseWriter, r *http.Request, chat errand.Chat) error {
	var in submission
	if err := in.read(w, r, s.agent.Limits()); err != nil {
		return err
	}
	if !messageID.MatchString(in.ID) {
		return refuse(http.StatusBadRequest, "A message needs an id of 1 to 100 ASCII characters with no space, which is new for each message.")
	}
	err := s.agent.HandleMessage(r.Context(), errand.Message{
		ID: in.ID, Platform: Platform, UserID: chat.UserID, Timezone: in.Timezone, Attachments: in.files,
		Text: strings.ReplaceAll(in.Text, "\r\n", "\n"), // as browsers send a form's lines
	})
	if err == nil {
		w.WriteHeader(http.StatusAccepted)
	}
	return err
}

func (in *submission) read(w http.ResponseWriter, r *http.Request, limits errand.Limits) (err error) {
	switch kind, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind {
	case "application/json":
		const longestEscape = len(`\u0000`)
		err = in.readJSON(r.Body, longestEscape*limits.MessageBytes+envelope, limits)
	case "multipart/form-data":
		most := int64(limits.Attachments)*int64(limits.FileBytes) + int64(limits.MessageBytes) + envelope
		body := io.MultiReader(http.MaxBytesReader(w, r.Body, most), strings.NewReader("\r\n"), cutShort{})
		err = in.readForm(multipart.NewReader(body, params["boundary"]), limits)
	default:
		return refuse(http.StatusUnsupportedMediaType, "Send a message as application/json or multipart/form-data.")
	}
	if _, over := errors.AsType[*errand.LimitError](err); over || err == nil {
		return err
	}
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refuse(http.StatusRequestEntityTooLarge, "A request can have at most %d bytes.", over.Limit)
	}
	return refuse(http.StatusBadRequest, "The message could not be read: %.200s.", err)
}

func (in *submission) readJSON(body io.Reader, most int, limits errand.Limits) error {
	data, err := readAtMost(body, most, errand.LimitError{Limit: "MessageBytes", Max: limits.MessageBytes})
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(in); err == nil && decoder.More() {
		err = errors.New("there is more after the JSON object")
	}
	return err
}

// cutShort follows a form's last line. Without it, a form that ends within a
// part's header would pass for a whole one.
type cutShort struct{}

func (cutShort) Read([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }

// readForm stops at the first part that is over a limit.
func (in *submission) readForm(form *multipart.Reader, limits errand.Limits) error {
	fields := map[string]*string{"id": &in.ID, "text": &in.Text, "timezone": &in.Timezone}
	for {
		part, err := form.NextPart()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var data []byte
		switch name := part.FormName(); {
		case name == "file" && len(in.files) == limits.Attachments:
			err = &errand.LimitError{Limit: "Attachments", Max: limits.Attachments}
		case name == "file":
			data, err = readAtMost(part, limits.FileBytes, errand.LimitError{Limit: "FileBytes", Max: limits.FileBytes})
			in.files = append(in.files, errand.Attachment{Name: part.FileName(), ContentType: part.Header.Get("Content-Type"), Data: data})
		case fields[name] != nil:
			data, err = readAtMost(part, limits.MessageBytes+envelope, errand.LimitError{Limit: "MessageBytes", Max: limits.MessageBytes})
			*fields[name], fields[name] = string(data), nil
		default:
			err = fmt.Errorf("unknown or repeated field %q", name)
		}
		if err != nil {
			return err
		}
	}
}

func readAtMost(r io.Reader, most int, over errand.LimitError) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(most)+1))
	if len(data) > most {
		return nil, &over
	}
	return data, err
}

// stop cancels the running turn, even where the slash commands are off.
func (s *server) stop(w http.ResponseWriter, r *http.Request, chat errand.Chat) error {
	stopped, err := s.agent.Commands().Stop(r.Context(), chat)
	if stopped { // the history, and the user's other tabs, must show why no answer came
		err = s.agent.Send(r.Context(), chat, "Stopped.")
	}
	if err == nil {
		respond(w, http.StatusOK, map[string]bool{"stopped": stopped})
	}
	return err
}
