package telegram

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf16"

	"github.com/go-telegram/bot/models"

	"github.com/errand/errand"
	"github.com/errand/errand/channel"
)

const (
	maxLength = 4096
	// partGap is the most seconds between the dates of two pieces of a paste.
	partGap = 3
)

// mayBeCut reports whether m could be a piece of a longer paste. Telegram's apps
// cut one at the best break in the second half of a message.
func mayBeCut(m *models.Message) bool {
	return len(m.Text) > maxLength/2 && len(utf16.Encode([]rune(m.Text))) > maxLength/2
}

// A series is what one user sent at once and Telegram delivers as several
// messages: an album, or a paste. In a group any one of them may be the one that
// addresses the bot, so notes say that a series is open, and hold the parts that
// came before it opened.
type series struct {
	*telegram
	notes   notes
	m       *models.Message // the part at hand
	opening opening         // as last read
}

// An opening says which part of a series addressed the bot, and the date of the latest.
type opening struct{ First, Date int }

// An early part came before any addressed the bot.
type early struct {
	ID, Date         int
	Text, Unreadable string
	File             *file
}

func (t *telegram) seriesOf(m *models.Message) *series {
	subject := fmt.Sprintf("%d %d %d %s", m.Chat.ID, m.MessageThreadID, sender(m).ID, m.MediaGroupID)
	return &series{telegram: t, notes: t.notesOn(subject), m: m}
}

func (s *series) hasMore() bool { return s.m.MediaGroupID != "" || mayBeCut(s.m) }

// includes reports whether a part with that date belongs with one of the other date.
func (s *series) includes(date, other int) bool {
	return s.m.MediaGroupID != "" || max(date-other, other-date) <= partGap
}

// follows reports whether another part has addressed the bot. For that part
// itself the answer stays no, so a second delivery does all that the first did.
func (s *series) follows(ctx context.Context) (bool, error) {
	found, err := s.notes.get(ctx, "open", &s.opening)
	return found && s.opening.First != s.m.ID && s.includes(s.opening.Date, s.m.Date), err
}

// open lets the parts after this one through.
func (s *series) open(ctx context.Context, follows bool) error {
	if !follows {
		s.opening.First = s.m.ID
	}
	return s.notes.set(ctx, "open", opening{s.opening.First, s.m.Date})
}

// close ends a paste, so that what its sender writes next needs a mention again.
func (s *series) close(ctx context.Context) error { return s.notes.delete(ctx, "open") }

func earlyName(id int) string { return fmt.Sprint("early/", id) }

// hold keeps the part at hand in case a later one addresses the bot.
func (s *series) hold(ctx context.Context, p part) error {
	held := early{ID: s.m.ID, Date: s.m.Date, Text: p.Text, Unreadable: p.Unreadable}
	if f, found := fileOf(s.m); found {
		held.File = &f
	}
	err := s.notes.set(ctx, earlyName(held.ID), held)
	if _, tooLong := errors.AsType[*errand.LimitError](err); tooLong {
		held.Text = "[Left out: a part of this message, as it is too long]"
		return s.notes.set(ctx, earlyName(held.ID), held)
	}
	return err
}

// release hands over the parts that were held, in order. The agent takes each
// once, however often this runs.
func (s *series) release(ctx context.Context, self *models.User) error {
	parts, err := listNotes[early](ctx, s.notes, "early/")
	if err != nil {
		return err
	}
	slices.SortFunc(parts, func(a, b early) int { return a.ID - b.ID })
	first := len(parts)
	for next := s.m.Date; first > 0 && s.includes(parts[first-1].Date, next); first-- {
		next = parts[first-1].Date
	}
	for _, held := range parts[first:] {
		in := channel.Incoming{Message: errand.Message{ID: messageID(self, held.ID), Text: held.Text, More: true}, Unreadable: held.Unreadable}
		if held.File != nil {
			in.Files = []channel.File{s.remote(*held.File)}
		}
		if err := s.admit(ctx, in, sender(s.m), s.m); err != nil {
			return err
		}
		if err := s.notes.delete(ctx, earlyName(held.ID)); err != nil {
			return err
		}
	}
	return nil
}
