package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/errand/errand"
)

// slowDownload is well within the time that a turn waits for a message's next part.
const slowDownload = 500 * time.Millisecond

// An omission is a file that was left out of its message.
type omission struct {
	file   File
	why    string        // for the model
	notice errand.Phrase // for the sender
	// fatal is set where the message makes little sense without the file, and the sender can try again.
	fatal bool
}

// handOverWith hands m over with its files. One that cannot be had becomes a
// note for the model, unless that leaves nothing to answer: then the sender is told.
func (g *Gate) handOverWith(ctx context.Context, m errand.Message, files []File) error {
	wanted, omitted, bytes := g.choose(files)
	arrived := g.announce(ctx, m)
	defer arrived()
	release, err := g.agent.Reserve(ctx, bytes)
	if err != nil {
		return err
	}
	defer release()

	for _, file := range wanted {
		attachment, err := file.fetch(ctx, g.limitOf(file))
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errTooLarge):
			omitted = append(omitted, g.tooLarge(file))
		case err != nil: // redelivery would hold up the messages behind this one
			g.agent.Logger().WarnContext(ctx, "cannot download a file", "platform", g.platform, "error", err)
			omitted = append(omitted, omission{file, "it could not be downloaded", downloadFailed, true})
		default:
			m.Attachments = append(m.Attachments, attachment)
		}
	}
	arrived()

	if len(omitted) > 0 && len(m.Attachments) == 0 && !m.More && (omitted[0].fatal || strings.TrimSpace(m.Text) == "") {
		return g.answer(ctx, m, omitted[0].notice)
	}
	for _, left := range omitted {
		m.Text = strings.TrimLeft(m.Text+fmt.Sprintf("\n[Left out: %q, as %s]", cmp.Or(left.file.Name, "a file"), left.why), "\n")
	}
	return g.handOver(ctx, m)
}

// choose returns the files that are worth a download, the others, and the room that the former need.
func (g *Gate) choose(files []File) (wanted []File, omitted []omission, bytes int) {
	most := &errand.LimitError{Limit: "Attachments", Max: g.agent.Limits().Attachments}
	for _, file := range files {
		switch limit := g.limitOf(file); {
		case file.NeedsReader != "" && !g.agent.Reads(file.Name, file.ContentType):
			omitted = append(omitted, omission{file, "you cannot read " + file.NeedsReader, unreadable(file.NeedsReader), false})
		case file.Size > int64(limit):
			omitted = append(omitted, g.tooLarge(file))
		case len(wanted) == most.Max:
			omitted = append(omitted, omission{file, "the message has too many files", pastLimit(most), true})
		default:
			wanted, bytes = append(wanted, file), bytes+cmp.Or(int(max(file.Size, 0)), limit)
		}
	}
	return wanted, omitted, bytes
}

func (g *Gate) limitOf(file File) int {
	if file.MaxSize > 0 {
		return int(min(file.MaxSize, int64(g.agent.Limits().FileBytes)))
	}
	return g.agent.Limits().FileBytes
}

func (g *Gate) tooLarge(file File) omission {
	return omission{file, "it is larger than " + size(g.limitOf(file)), fileTooLarge(g.limitOf(file)), true}
}

// announce keeps a turn waiting for the part m while its files are slow to come,
// by an empty part. Once arrived has returned, none is on its way.
func (g *Gate) announce(ctx context.Context, m errand.Message) (arrived func()) {
	if !m.More || m.ID == "" {
		return func() {}
	}
	m.ID, m.Text = m.ID+":coming", ""
	sent := make(chan struct{})
	timer := time.AfterFunc(slowDownload, func() {
		defer close(sent)
		_ = g.agent.HandleMessage(ctx, m) // at worst the part gets a turn of its own
	})
	return sync.OnceFunc(func() {
		if !timer.Stop() {
			<-sent
		}
	})
}
