package completions

import (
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

type message struct {
	Role    string `json:"role"`
	Content parts  `json:"content"`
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

func (p *parts) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]part)(p))
	}
	*p = parts{{Type: "text"}}
	return json.Unmarshal(data, &(*p)[0].Text)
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
	if answer := in.answerToChore(); answer != "" {
		return front.Said("", answer), nil
	}
	m, last := s.Message(out.r, out.chat), in.Messages[len(in.Messages)-1]
	switch {
	case last.Role != "user":
		return nil, front.Unreadable(errors.New("the last message must be the user's"))
	case in.N > 1:
		return nil, front.Unreadable(errors.New("n must be 1, as an agent gives one answer"))
	case !in.wantsText():
		return nil, front.Unreadable(errors.New("response_format is not supported"))
	}
	if err := last.Content.fill(&m); err != nil {
		return nil, err
	}
	if key := out.r.Header.Get("Idempotency-Key"); key != "" {
		return s.sayWithKey(ctx, m, key, digest(in.Messages))
	}
	return s.say(ctx, m, out.r.Header.Get("X-Stainless-Retry-Count"), in.Messages)
}
