package completions

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/channel/internal/front"
)

// A request holds the fields that are read. The agent has its own prompt, tools and settings.
type request struct {
	Messages []message `json:"messages"`
	N        int       `json:"n"`
	Format   struct {
		Type string `json:"type"`
	} `json:"response_format"`
	Stream        bool `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

func (in *request) wantsText() bool { return in.Format.Type == "" || in.Format.Type == "text" }

// A message's content is decoded only if it is the last, since a history can be long.
type message struct {
	Role    string          `json:"role"`
	Content json.RawMessage `json:"content"`
}

// isSpoken reports whether m is part of the chat, and not an instruction.
func (m message) isSpoken() bool { return m.Role == "user" || m.Role == "assistant" }

// parts are a message's content, which may also be written as one string.
type parts []part

type part struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Image struct {
		URL string `json:"url"`
	} `json:"image_url"`
	File struct {
		Name string `json:"filename"`
		Data string `json:"file_data"`
	} `json:"file"`
	Audio struct {
		Data   string `json:"data"`
		Format string `json:"format"`
	} `json:"input_audio"`
}

func (m message) parts() (p parts, err error) {
	if !bytes.HasPrefix(m.Content, []byte(`"`)) {
		err = json.Unmarshal(m.Content, &p)
		return p, err
	}
	p = parts{{Type: "text"}}
	return p, json.Unmarshal(m.Content, &p[0].Text)
}

// fill gives m the text and the files.
func (p parts) fill(m *errand.Message) error {
	var texts []string
	for _, part := range p {
		var name, address string
		switch part.Type {
		case "text":
			texts = append(texts, part.Text)
			continue
		case "image_url":
			name, address = "image", part.Image.URL
		case "file":
			name, address = part.File.Name, part.File.Data
			if address != "" && !strings.HasPrefix(address, "data:") {
				address = "data:;base64," + address
			}
		case "input_audio":
			name, address = "audio."+part.Audio.Format, "data:;base64,"+part.Audio.Data
		default:
			return front.Unreadable(fmt.Errorf("content of type %q is not supported", part.Type))
		}
		file, err := front.Attachment(name, address)
		if err != nil {
			return err
		}
		m.Attachments = append(m.Attachments, file)
	}
	m.Text = strings.Join(texts, "\n\n")
	return nil
}

// complete answers the last message of a request.
func (s server) complete(w http.ResponseWriter, r *http.Request, chat errand.Chat) error {
	chat, err := front.Named(chat, cmp.Or(r.Header.Get("X-Chat-Id"), r.Header.Get("X-OpenWebUI-Chat-Id")))
	if err != nil {
		return err
	}
	ctx, cancel := s.WhileOpen(r.Context())
	defer cancel()
	out := s.newReply(w, r, chat)
	events, err := s.accept(ctx, out)
	if err != nil {
		return err
	}
	return out.send(events)
}

// accept is apart from complete so that the request's memory is free during the turn.
func (s server) accept(ctx context.Context, out *reply) (front.Events, error) {
	in, release, err := front.ReadJSON[request](s.Server, out.w, out.r)
	if err != nil {
		return nil, err
	}
	defer release()
	out.streams, out.withUsage = in.Stream, in.StreamOptions.IncludeUsage
	if len(in.Messages) == 0 {
		return nil, front.Unreadable(errors.New("it has no messages"))
	}
	last := in.Messages[len(in.Messages)-1]
	content, err := last.parts()
	if err != nil {
		return nil, front.Unreadable(fmt.Errorf("the last message's content: %w", err))
	}
	if answer := in.answerToChore(content); answer != "" {
		return front.Said("", answer), nil
	}
	switch {
	case last.Role != "user":
		return nil, front.Unreadable(errors.New("the last message must be the user's"))
	case in.N > 1:
		return nil, front.Unreadable(errors.New("n must be 1, as an agent gives one answer"))
	case !in.wantsText():
		return nil, front.Unreadable(errors.New("response_format is not supported"))
	}
	m := s.Message(out.r, out.chat)
	if err := content.fill(&m); err != nil {
		return nil, err
	}
	if key := out.r.Header.Get("Idempotency-Key"); key != "" {
		return s.sayWithKey(ctx, m, key, digestOf(in.Messages))
	}
	return s.say(ctx, m, out.r.Header.Get("X-Stainless-Retry-Count"), in.Messages)
}
