package channel

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/errand/errand"
)

// answer says something about a message once, however often it is delivered.
func (g *Gate) answer(ctx context.Context, m errand.Message, p errand.Phrase) error {
	if m.ID == "" {
		return g.tell(ctx, m, p)
	}
	return g.tellOnce(ctx, m, p, 24*time.Hour, chatID(m), m.ID)
}

// tellOnce says p in the chat of m, unless it was said about the same subject within period.
func (g *Gate) tellOnce(ctx context.Context, m errand.Message, p errand.Phrase, period time.Duration, subject ...string) error {
	key := fmt.Sprintf("errand/told/%x", sha256.Sum224(fmt.Appendf(nil, "%q %q %q", g.platform, p.Key, subject)))
	if _, told, err := g.agent.State().Get(ctx, key); err != nil || told {
		return err
	}
	if err := g.tell(ctx, m, p); err != nil {
		return err
	}
	return g.agent.State().SetFor(ctx, key, "1", period)
}

// tell says p in the chat of m. It gives up words that can never be sent, since an
// error would have m delivered again for ever, ahead of everybody else's messages.
func (g *Gate) tell(ctx context.Context, m errand.Message, p errand.Phrase) error {
	err := g.agent.Send(ctx, m.Chat(), g.agent.Word(m.Chat(), p))
	if _, tooLong := errors.AsType[*errand.LimitError](err); tooLong || errors.Is(err, errand.ErrInvalidMessage) {
		g.agent.Logger().WarnContext(ctx, "cannot tell a sender why their message was turned away", "platform", g.platform, "error", err)
		return nil
	}
	return err
}

func chatID(m errand.Message) string { return cmp.Or(m.ChatID, m.GroupID, m.UserID) }

// EmptyFileNotice returns the reply to send in place of a document with no
// content, which services refuse. [Gate.EmptyFileNotice] has the program's wording.
func EmptyFileNotice(doc errand.Document) errand.Reply {
	return inPlaceOf(doc, "The file "+literal(doc.Filename)+" is empty.")
}

// EmptyFileNotice is the function of that name, in the program's wording.
func (g *Gate) EmptyFileNotice(doc errand.Document) errand.Reply {
	return inPlaceOf(doc, g.agent.Word(doc.Chat, emptyFile(doc.Filename)))
}

// RefusedFileNotice returns the reply to send in place of a document that the
// service will never take, as when a workspace forbids uploads.
func (g *Gate) RefusedFileNotice(doc errand.Document) errand.Reply {
	return inPlaceOf(doc, g.agent.Word(doc.Chat, refusedFile(doc.Filename)))
}

func inPlaceOf(doc errand.Document, text string) errand.Reply {
	return errand.Reply{Chat: doc.Chat, Key: doc.Key, Text: text, Scheduled: doc.Scheduled}
}
