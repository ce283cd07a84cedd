package telegram_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand/channel/telegram"
)

const item = `"media_group_id":"77",` + photo

// trickle delivers updates one by one, as a webhook does.
func (f *fixture) trickle(chat int, parts ...string) {
	for _, fields := range parts {
		f.api.push(message(1, chat, fields))
		time.Sleep(200 * time.Millisecond)
	}
}

// oneTurn checks that the model heard one message, with the texts in order, and nothing after it.
func (f *fixture) oneTurn(images int, texts ...string) {
	f.t.Helper()
	heard := f.Hears("")
	rest, found := heard.Text, true
	for _, text := range texts {
		if found {
			_, rest, found = strings.Cut(rest, text)
		}
	}
	if !found || len(heard.Attachments) != images {
		f.t.Errorf("the model heard %.300q with %d images, want %.30q with %d", heard.Text, len(heard.Attachments), texts, images)
	}
	f.HearsNoMore()
}

func TestAnAlbumIsOneMessageWhicheverItemMentionsTheBot(t *testing.T) {
	for _, chat := range []int{1, -5} {
		for mention := range 3 {
			t.Run(fmt.Sprint(chat, "/", mention), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					f := startInProcess(t)
					items := []string{item + `,"caption":"one"`, item + `,"caption":"two"`, item + `,"caption":"three"`}
					items[mention] = strings.Replace(items[mention], `"caption":"`, `"caption":"@ErrandBot `, 1)
					f.trickle(chat, items...)
					f.oneTurn(3, "one", "two", "three")
				})
			})
		}
	}
}

func TestAnAlbumOutlivesARestartAndItsNotesCannotBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startInProcess(t)
		f.trickle(-5, `"media_group_id":"77","caption":"private","document":{"file_id":"image","file_name":"private.png"}`)
		notes := 0
		for entry, err := range f.State().List(t.Context(), "") {
			notes++
			decoded, _ := base64.StdEncoding.DecodeString(entry.Value)
			if err != nil || strings.Contains(entry.Key+entry.Value+string(decoded), "private") {
				t.Errorf("State holds %v (%v), want none of the sender's words", entry, err)
			}
		}
		if notes == 0 {
			t.Error("State holds no note of the first item")
		}
		f.Restart(telegram.New(f.cfg))
		f.trickle(-5, item+`,"caption":"@ErrandBot which?"`)
		f.Restart(telegram.New(f.cfg))
		f.trickle(-5, item)
		f.oneTurn(3, "private", "which?")
	})
}

func TestAPasteOutlivesARestartAheadOfItsMention(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, first := startInProcess(t), strings.Repeat("a", 4096)
		f.trickle(-5, text(first), text(strings.Repeat("語", 3000))) // the second is more than this agent's State takes
		f.Restart(telegram.New(f.cfg))
		f.trickle(-5, text("end @ErrandBot"))
		f.oneTurn(0, first, "too long", "end")
	})
}

func TestAnAlbumWaitsForASlowItem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startInProcess(t)
		f.api.Fail("getFile", nil, func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(8 * time.Second)
			fmt.Fprint(w, `{"ok":true,"result":{"file_path":"image"}}`)
		})
		f.trickle(1, item+`,"caption":"which?"`, item, item)
		f.oneTurn(3, "which?")
	})
}

func TestAnAlbumKeepsTheItemsBesideOneThatIsLeftOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startInProcess(t)
		f.trickle(1, `"media_group_id":"77","video":{"file_id":"x"},"caption":"which?"`, item, `"media_group_id":"77","document":{"file_id":"huge"}`)
		f.oneTurn(1, "which?", "cannot read videos", "larger than")
	})
}

func TestAnAlbumQuotesOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startInProcess(t)
		answer := item + `,"reply_to_message":{"from":{"id":8},` + photo + `}`
		f.trickle(1, answer, answer)
		f.oneTurn(3, "In reply")
	})
}

func TestASplitPasteIsOneMessage(t *testing.T) {
	first, second := strings.Repeat("a", 4096), strings.Repeat("b", 3000)
	for name, c := range map[string]struct {
		chat   int
		pieces []string
	}{
		"in private":        {1, []string{text(first), text(second), text("end")}},
		"a mention first":   {-5, []string{text("@ErrandBot " + first[:4000]), text(second), text("end"), text("to the others")}},
		"a mention at last": {-5, []string{text(first), text(second), text("end @ErrandBot")}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := startInProcess(t)
				f.trickle(c.chat, c.pieces...)
				f.oneTurn(0, first[:4000], second, "end")
			})
		})
	}
}

func TestForwardsAndTheirCommentAreOneMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startInProcess(t)
		const forwarded = `,"forward_origin":{"type":"hidden_user"}`
		f.api.push(message(1, 1, text("sum up")), message(1, 1, text("one")+forwarded), message(1, 1, text("two")+forwarded))
		f.oneTurn(0, "sum up", "one", "two")
	})
}

func TestWhatIsNotForTheBotStaysOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startInProcess(t)
		long := text("overheard " + strings.Repeat("a", 4000))
		f.trickle(-5, item+`,"caption":"overheard"`, item, long)
		f.api.push(message(2, -5, long+`,"date":60`))
		f.trickle(-5, text("@ErrandBot hello")+`,"date":60`)
		if heard := f.Hears("hello"); strings.Contains(heard.Text, "overheard") || len(heard.Attachments) > 0 {
			t.Errorf("the model heard %.200q with %d images, want only the mention", heard.Text, len(heard.Attachments))
		}
		f.HearsNoMore()
		if n := f.api.calls.Len("getFile"); n > 0 {
			t.Errorf("%d files were fetched, want none", n)
		}
	})
}
